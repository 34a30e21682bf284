"""The page, in a real browser, with a real mouse, fingers and keys."""

import html
import json
import math
import re
from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal
from itertools import pairwise

import numpy as np
import pytest

import keeneye as ke
from keeneye.audit.report import page
from keeneye.audit.report.data_files import summary_of
from keeneye.audit.thumbnails import as_bytes
from keeneye.batch.serialize import fresh_copy
from tests.audit.report.browser import DESKTOP, PHONE, opened
from tests.audit.sites import GLANCER, audited, yard

LEVELS = ("curious", "searching", "alert")
NAME = "</script><script>window.ran = 1</script><img src=x onerror='window.ran = 1'>{{data}}"
MORE = f"""
[[expectations]]
name = "lit"
at = [4.5, 0, 0]
radius = 1.6
stance = "crouching"
seen_within = 600
alarm = "curious"

[[expectations]]
name = {json.dumps(NAME)}
at = [4.5, 0, 0]
hidden_for = 5

[[props]]
name = {json.dumps(NAME)}
kind = "treasure"
shape = "box"
size = [3, 6, 0.2]
position = [10.5, 0, 2.5]

[[spawns]]
position = [10.5, 0, 2.6]
"""


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    return audited(tmp_path_factory.mktemp("yard"), yard(name=json.dumps(NAME)) + GLANCER + MORE)


@pytest.fixture(scope="module")
def text(findings):
    return page.page_of(findings, summary_of(findings, NAME))


@pytest.fixture(scope="module")
def address(text, tmp_path_factory):
    (path := tmp_path_factory.mktemp("page") / "report.html").write_text(text, "utf-8")
    return path.as_uri()


@pytest.fixture(scope="module")
def browser(address, tmp_path_factory):
    with opened(tmp_path_factory.mktemp("profile")) as browser:
        browser.visit(address)
        yield browser


@pytest.fixture
def tab(browser):
    """The page with storey 1 on a desktop. A new address is much quicker than loading it again."""
    browser.resize(DESKTOP)
    browser(
        "location.hash = 'storey=1&stance=standing'; onhashchange(); document.activeElement.blur()"
    )
    browser("document.querySelector('aside').scrollTop = 0; scrollTo(0, 0)")
    browser.settle()
    return browser


def is_inside(box, outer):
    return outer[0] <= box[0] < box[2] <= outer[2] and outer[1] <= box[1] < box[3] <= outer[3]


def link_of(tab):
    tab("new Promise((done) => setTimeout(done, 150))")
    return tab("location.href")


def set_ends(tab, *ends):
    tab.press("sets A")
    for end in ends:
        tab.click(tab.on_screen(end))


def count_of(tab, color):
    """How many pixels of the map have exactly this colour."""
    pixels = "map.pen.getImageData(0, 0, map.canvas.width, map.canvas.height).data.buffer"
    word = int.from_bytes(bytes.fromhex(f"{color}ff"), "little")
    return tab(f"new Uint32Array({pixels}).filter((each) => each === {word}).length")


def rounded_once(seconds):
    tenths = Decimal(repr(float(seconds))).quantize(Decimal("0.1"), ROUND_HALF_UP)
    return str(tenths) if tenths < 10 else str(math.floor(seconds + 0.5))


def data_of(text):
    return json.loads(re.search(r'id="data">(.*?)</script>', text)[1])


def test_the_page_refers_to_nothing_outside_itself_and_names_make_no_markup(text):
    assert not re.search(r"https?:|@import|url\(", text)
    assert text.count("<script") == text.count("</script") == 2
    assert "<img" not in text
    assert f"<title>Audit of {html.escape(NAME)}</title>" in text
    assert data_of(text)["summary"]["guards"][0]["name"] == NAME


def test_names_stay_text_in_a_browser_and_out_of_the_address(tab):
    tab.press("Failed")
    assert tab("[window.ran ?? 0, document.images.length]") == [0, 0]
    assert tab("document.querySelector('h1').textContent") == f"Audit of {NAME}"
    assert tab.text("verdict").startswith(f"{NAME} is alert in")
    assert tab.table("reactions")[1][0] == NAME
    assert re.fullmatch(r"[\w=&,.-]+", link_of(tab).partition("#")[2])


def test_expectations_list_failures_first_and_a_click_goes_to_the_worst_place(tab, findings):
    summary = summary_of(findings, "")["expectations"]
    assert tab.text("expectation-title") == "2 expectations, 1 failed"
    lines = f"Failed: {NAME}", summary[1]["text"], "Passed: lit", summary[0]["text"]
    assert tab.text("expectation") == "".join(lines)
    plain = count_of(tab, "eaffd0")
    tab.press("Passed")
    assert tab("[state.chosen, state.stance]") == [findings.verdicts[0].worst, 1]
    assert count_of(tab, "eaffd0") > plain + 100  # Its places are outlined.


def test_a_click_shows_exactly_what_the_named_guard_sees(tab, findings):
    tab.press("crouching")
    tab.click(tab.on_screen((4.5, 0)))
    assert tab.text("place-title") == "Crouching at (4.5, 0.0, 0.0)"
    world, reading = fresh_copy(findings.site.world), findings.readings[tab("state.chosen"), 1]
    world.add(ke.figure(), kind="player", position=(4.5, 0, 0), yaw=reading["yaw"]).play("crouch")
    view = ke.see(world, findings.site.patrols[0].eyes)[0]
    pixels = tab("""thumbnailOf(state.chosen, 1, false).then(({ view }) =>
        [...view.getContext("2d").getImageData(0, 0, view.width, view.height).data])""")
    assert (np.reshape(pixels, (48, 64, 4))[..., :3] == as_bytes(view.color)).all()
    assert reading["best_stimulus"] > reading["stimulus"]  # The other has the better view.
    assert tab("pictured.then(() => byId('view-caption').textContent)").count(NAME) == 1
    assert [row[0] for row in tab.table("reactions")[1:]] == [NAME, "glancer"]


def test_every_headline_gives_the_outcome_with_the_guard_whose_time_it_is(tab, findings):
    headlines = tab("data.storeys.map((_, row) => outcomeText(1, row))")
    names, outcomes = [each.name for each in findings.site.patrols], set()
    for headline, reading in zip(headlines, findings.readings[:, 1], strict=True):
        level = int(np.isfinite(reading["soonest"]).sum()) - 1
        outcomes.add(level)
        if level < 0:
            assert headline.startswith("No guard ever reacts.")
            assert "recognise" not in headline
        else:
            name, time = names[reading["first"][level]], rounded_once(reading["soonest"][level])
            assert re.match(rf"{re.escape(name)} (is|can be) {LEVELS[level]} in {time} ", headline)
            assert ("No guard is ever" in headline) == (level < 2)
    assert {-1, 2} < outcomes


def test_times_are_rounded_once(tab, findings):
    times = [0.35, 1.2496, 1.25, 9.9496, 9.96, 12.496, 12.5, 104.96]
    shown = tab(f"{page._hundredths(np.array(times))}.map((each) => secondsText(each / 100))")
    assert shown == ["0.4", "1.2", "1.3", "9.9", "10", "12", "13", "105"]
    failed = findings.verdicts[1]
    for seconds, words in ((1.23496, "in 1.23 s"), (4.9996, "in 4.9996 s")):
        altered = replace(findings, verdicts=(failed._replace(seconds=seconds),))
        assert words in summary_of(altered, "")["expectations"][0]["text"]


def test_a_link_brings_back_the_whole_view(tab):
    tab.choose("exposure")
    tab.press("crouching")
    tab.click(tab.on_screen((3, 1.5)))
    set_ends(tab, (1.5, 0), (7.5, -1.5))
    tab.press("Routes")
    tab.wheel(tab.on_screen((3, 1)), 0, -300)
    tab.press("storey 2")
    state, view = tab("[state, map.view]")
    tab.visit(link_of(tab), PHONE)
    assert tab("state") == state
    assert tab("map.view") == pytest.approx(view, abs=0.001)
    assert (state["layer"], state["storey"], state["showsRoutes"]) == ("exposure", 1, False)


def test_nonsense_in_the_address_is_ignored(tab):
    before = tab("location.hash = 'storey=1'; onhashchange(); [state, map.view]")
    nonsense = "layer=constructor&stance=<b>&storey=1&place=1,x,3&a=1e999,0,0&spot=-1&view=0,0,0"
    tab(f"location.hash = '{nonsense}&expectation=length&%'")
    tab.settle()
    assert tab("[state, map.view]") == before


def test_a_blind_spot_is_listed_above_the_fold_and_shown_with_its_extent(tab, findings):
    assert is_inside(tab.box("spot"), (0, 0, *DESKTOP))
    tab.press("#1")
    spot, floor = findings.blind_spots(tab("state.stance"))[0], findings.floor
    nodes = floor.nodes[np.isin(floor.owners, spot.places)]
    width, depth = np.ptp(nodes["cell"], axis=0) * floor.cell + floor.cell
    assert f"#1: {spot.area:.1f} m\u00b2within {width:.1f} \u00d7 {depth:.1f} m" in tab.text("spot")
    cells, bounds = set(map(tuple, nodes["cell"].tolist())), tab("data.bounds")
    # The middle of the east and the north side of every cell, and whether that is an edge.
    sides = {
        (x - bounds["left"] + 0.5 + east / 2, bounds["top"] - y + 0.5 - north / 2): (
            ((x, y) in cells) != ((x + east, y + north) in cells)
        )
        for x, y in floor.nodes["cell"].tolist()
        for east, north in ((1, 0), (0, 1))
    }
    drawn = tab(f"""{{
        const pen = Object.assign(canvasOf(1, 1).getContext("2d"), {{ lineWidth: 0.2 }});
        {json.dumps(list(sides))}.map((at) => pen.isPointInStroke(map.outlines[1][0], ...at));
    }}""")
    assert drawn == list(sides.values())
    assert all(
        is_inside((*at, *np.add(at, 1)), tab.box("map"))
        for at in map(tab.on_screen, spot.box.tolist())
    )


def test_no_layer_and_no_resizing_moves_a_zoomed_map(tab):
    tab.wheel(tab.on_screen((3, 1)), 40, -300)
    before, view = tab("[map.left, map.top, map.scale]"), tab("map.view")
    for layer in tab("Object.keys(LAYERS)"):
        tab.choose(layer)
        assert tab("[map.left, map.top, map.scale]") == before
    tab.resize((1100, 640))
    tab.settle()
    assert tab("[...map.view.slice(0, 2), map.scale]") == pytest.approx([*view[:2], before[2]])


def test_the_wheel_zooms_by_how_far_it_turns_and_pans_sideways(tab):
    at, scales = tuple(map(round, tab.on_screen((3, 1)))), [tab("map.scale")]
    for right, down in ((0, -10), (0, -100), (0, 110), (50, 0)):
        assert tab.on_screen((3, 1)) == pytest.approx(at, abs=1)
        tab.wheel(at, right, down)
        scales.append(tab("map.scale"))
    little, much, back, sideways = np.diff(np.log(scales))
    assert little > 0
    assert (much, back, sideways) == pytest.approx((10 * little, -11 * little, 0))
    assert tab.on_screen((3, 1))[0] == pytest.approx(at[0] - 50, abs=1)


def test_the_tooltip_stays_on_the_map_and_up_to_date(tab):
    tab("map.view = [4.5, 0, 2]")
    left, _, _, bottom = tab.box("map")
    tab.mouse("Moved", (left + 300, bottom - 3))
    tab.settle()
    assert is_inside(tab.box("tip"), tab.box("map"))
    place = tab.text("tip").split("\n")[0]
    tab.choose("height")
    assert tab.text("tip") == f"{place}\nfrom 0.0 m"
    tab("map.view = [9, 0, 2]")
    assert not tab.text("tip").startswith(place)
    tab("map.view = [90, 0, 2]")
    assert tab("byId('tip').hidden")


def test_on_a_phone_a_tap_is_answered_on_screen_and_a_pinch_zooms(tab):
    tab.resize(PHONE)
    tab.settle()
    x, y = tab.on_screen((3, 1.5))
    tab.touch([(x, y)])
    assert tab.text("answer-title") == "Standing at (3.0, 1.5, 0.0)"
    assert tab.text("answer-text") == tab.text("verdict")
    assert is_inside(tab.box("answer"), (0, y, *PHONE))
    assert tab("[document.documentElement.scrollWidth, byId('tip').hidden]") == [PHONE[0], True]
    scale, chosen = tab("[map.scale, state.chosen]")
    x, y = tab.on_screen((6, 0))
    tab.touch(*([(x - gap, y), (x + gap, y)] for gap in (30, 45, 60)))
    assert tab("[map.scale, state.chosen]") == pytest.approx([2 * scale, chosen], 0.01)
    assert tab.on_screen((6, 0)) == pytest.approx((x, y), abs=1)
    tab.press("Details")
    assert is_inside(tab.box("view"), (0, 0, *PHONE))


def test_the_arrow_keys_work_after_a_change_of_storey(tab):
    tab.click(tab.on_screen((3, 0)))
    tab.key("ArrowRight")
    assert tab("feetOf(state.chosen)") == [4.5, 0, 0]
    tab.press("storey 2")
    tab.key("ArrowUp")
    x, y, z = tab("feetOf(state.chosen)")
    tab.key("ArrowUp")
    assert (z, tab("feetOf(state.chosen)")) == (2.6, [x, y + 1.5, z])


def test_marks_have_a_key_terms_have_help_and_nobody_is_called_he(tab, text):
    assert is_inside(tab.box("key"), (0, 0, *DESKTOP))
    key = tab("byId('key').innerText")
    assert all(each in key for each in ("guard", "patrol", "safest", "drop", "expectation"))
    for term, words in (("Stimulus", "square degrees"), ("By eight rays", "knees")):
        assert words not in tab("byId('facts').innerText")
        tab.press(term)
        assert words in tab("byId('facts').innerText")
    assert not re.search(r"\b(he|him|his)\b", re.sub(r'id="data">.*', "", text), re.IGNORECASE)


def test_routes_can_be_hidden_and_only_one_way_links_are_marked_as_drops(tab, findings):
    set_ends(tab, (1.5, 0), (7.5, 0))
    assert count_of(tab, "5df2b0") > 100
    tab.press("Routes")
    assert count_of(tab, "5df2b0") == 0
    links = set(map(tuple, findings.floor.links.tolist()))
    assert set(map(tuple, tab("data.drops"))) == {e for e in links if e[::-1] not in links}
    assert count_of(tab, "ffb8f0") > 20
    tab("map.view = [2, 0, 2]")
    assert count_of(tab, "ffb8f0") == 0


def test_the_comparison_says_when_both_routes_get_the_figure_caught(tab):
    set_ends(tab, (7.5, 0), (3, 0))
    assert tab.text("route-outcome") == "Both routes get the figure caught."
    assert tab.table("route")[1:3] == [
        ["Highest alarm", "alert", "alert"],
        ["Of which guard", NAME, NAME],
    ]
    assert is_inside(tab.box("route-outcome"), (0, 0, *DESKTOP))
    set_ends(tab, (10.5, -1.5), (10.5, 1.5))
    assert tab.text("route-outcome").endswith("keeps to blind places.")


def test_the_route_between_two_clicks_is_the_least_exposed(tab, findings):
    tab.press("crouching")
    set_ends(tab, (1.5, 0), (7.5, 0))
    assert tab("[state.start, state.goal].map(feetOf)") == [[1.5, 0, 0], [7.5, 0, 0]]
    safest, shortest = tab("[state.routes.safest, state.routes.shortest]")
    assert shortest["metres"] == pytest.approx(6)
    assert safest["exposure"] < shortest["exposure"] / 3
    floor, (start, *_, goal) = findings.floor, safest["places"]
    assert set(pairwise(safest["places"])) <= set(map(tuple, floor.links.tolist()))
    seconds = np.linalg.norm(np.diff(floor.feet[floor.links], axis=1)[:, 0], axis=1) / 1.2
    risks = seconds * (findings.on_floor["exposure"][floor.links, 1].mean(axis=1) + 0.002)
    costs = np.where(np.arange(len(floor.feet)) == start, 0, np.inf)
    for _ in floor.feet:  # Bellman and Ford
        np.minimum.at(costs, floor.links[:, 1], costs[floor.links[:, 0]] + risks)
    assert safest["exposure"] + 0.002 * safest["metres"] / 1.2 == pytest.approx(costs[goal], 0.01)


def test_a_click_on_another_storey_finds_its_place_and_no_way_up(tab):
    set_ends(tab, (1.5, 0))
    tab.press("storey 2")
    tab.click(tab.on_screen((10.5, 0)))
    assert tab("feetOf(state.goal)") == [10.5, 0, 2.6]
    assert tab.text("route-outcome").startswith("There is no way on foot")


def test_pictures_are_thinned_to_a_budget(findings, text, monkeypatch):
    whole = data_of(text)["patches"]
    monkeypatch.setattr(page, "PATCH_BYTES", sum(map(len, findings.patches)) // 2)
    thinned = data_of(page.page_of(findings, summary_of(findings, "")))["patches"]
    assert 1 not in whole
    assert 0.2 < thinned.count(1) / sum(map(bool, whole)) < 0.8
    assert all(kept in (1, each) for kept, each in zip(thinned, whole, strict=True))
