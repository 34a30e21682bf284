"""The keys in users' files. A key may be added here, but none may change or go."""

from dataclasses import replace

import numpy as np
import pytest

import keeneye as ke
from tests.mind.saving import Sentry, unpack
from tests.mind.test_stored import STORED

LAST_KNOWN = "position time radius velocity"
KEYS = {
    "": "format version kind memory suspicion map data",
    "memory": "time objects images meshes shapes",
    "memory.objects": """id kind time position rotation scale velocity angular_velocity opacity box
        uncertainty seen learnt shape turn""",
    "memory.images": "values wrap smooth",
    "memory.meshes": """vertices faces alpha_mode opacity cutoff transmission one_sided alpha_image
        transmission_image uvs transmission_uvs alphas""",
    "memory.shapes": "mesh vertices",
    "suspicion": """time looked meters friends_in_view clues_seen clue_places habits orders
        stunned_until blind_until stood_down_at wary_until""",
    "suspicion.habits": "position radius began exposures dose lone cause tag",
    "suspicion.orders": "verb position radius target seconds",
    "suspicion.meters": """target kind value last own_stimulus total_stimulus level_reached
        level_shown noticed watched seen_until pending cause tag held_cause held_tag heeded""",
    "suspicion.meters.last": LAST_KNOWN,
    "suspicion.meters.pending": "time event level position cause tag",
    "suspicion.clue_places": LAST_KNOWN,
    "map": "build places planes tops",
    "data": "journey watch random counters steering larder tally",
    "data.journey": """goal speed caution within status path planned_for reaches doubting planned_at
        rested_at mapped_at mapped_from mapped_toward moved_at moved_to trail retreating door
        door_tried_at stood moved_yaw nearing felt stuck rooted pushed_at pushed_from locked untried
        retry_at retry_after stalled_at stalled_to held_up gives_way_to waiting_since
        waits_until coasts_until pace doubts_until saw_through""",
    "data.watch": """patrol run_speed pause patience post facing stops leg state since stopped_at
        bearing headway_at headway_to place velocity news_at learnt_at rank foe intruder hurried
        floor likelihood spot chosen_at balked_at called_at echoed_at pushed
        allies doors homes looked_yaw alone
        shuts_doors wary glance glances_until alarmed_at seen_at seen_from out_of_reach held_for
        vantage checked_at falls_back errand errand_since errand_begun shut_at bodies lamps in_view
        doorways left_open unshut tended claims untold heard_within lead offers""",
    "data.watch.likelihood": """origin velocity lost_at steps surveyed_at looked_at places links
        depths chances linked spread_at""",
    "data.counters": "time health ammo frames reloading fetching sulking failures",
    "data.steering": "curve purpose done stalled still side turned least_turn gaze",
    "data.larder": "sites wait target deadline wanted choose_at explore_at",
    "data.larder.sites": "kind position emptied shunned_until failures",
}
NOT_OURS = {"memory.objects.seen", "memory.objects.learnt", "data.random"}
MINDS = {
    "guard-1.mind": ke.Guard,
    "navigator-1.mind": ke.Navigator,
    "reactive-1.mind": lambda: ke.Reactive(remembers=True),
    "reactive-plain-1.mind": ke.Reactive,
    "sentry-1.mind": Sentry,
}


def keys_in(value, where=""):
    """Each key in a JSON value, with the path of the object that has it."""
    if isinstance(value, list):
        for each in value:
            yield from keys_in(each, where)
    elif isinstance(value, dict) and where not in NOT_OURS:
        for key in [key for key in value if not key.startswith("$")]:
            yield where, key
            yield from keys_in(value[key], f"{where}.{key}".lstrip("."))


def test_saved_minds_have_exactly_these_keys(tmp_path):
    found = set()
    for name, make in MINDS.items():
        (mind := make()).restore(STORED / name)
        if mind.suspicion is not None:
            mind.suspicion.update(None, 4, clues=[ke.Cue((50, 0, 0), 40)])
            mind.suspicion.stun(1)
        mind.save(tmp_path / name)
        found.update(keys_in(unpack(tmp_path / name)[0]))
    assert found == {(where, key) for where, keys in KEYS.items() for key in keys.split()}


def test_the_specification_names_every_key():
    page = (STORED.parents[2] / "docs/formats/saved-mind.md").read_text("utf-8")
    keys = {key for each in KEYS.values() for key in each.split()}
    assert {key for key in keys if f"`{key}`" not in page} == {"tally"}  # which is the sentry's own


def test_meter_from_a_report_of_numpy_numbers_is_saved(tmp_path):
    mind, restored = ke.Mind(suspicion=ke.Suspicion()), ke.Mind(suspicion=ke.Suspicion())
    mind.suspicion.update(None, 0, sounds=[ke.Cue((1, 2, 3), 50)])
    (meter,) = mind.suspicion.meters
    odd = {"target": np.int64(7), "kind": "npc", "position": np.ones(3), "value": np.float32(1)}
    mind.suspicion.update(None, 1, reports=[replace(meter, **odd)])
    mind.save(tmp_path / "mind")
    restored.restore(tmp_path / "mind")
    assert restored.suspicion.meter(7).position == (1, 1, 1)


def contains(new, old):
    """Whether `new` has all of `old`, with perhaps more keys."""
    if isinstance(old, dict) and "$array" not in old:
        return all(key in new and contains(new[key], each) for key, each in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(contains, new, old))
    return new == old


@pytest.mark.parametrize("name", MINDS)
def test_each_value_in_a_stored_file_is_saved_again_under_its_key(name, tmp_path):
    (mind := MINDS[name]()).restore(STORED / name)
    mind.save(tmp_path / name)
    (old, old_arrays), (new, new_arrays) = unpack(STORED / name), unpack(tmp_path / name)
    assert contains(new, old)
    assert new_arrays == old_arrays
