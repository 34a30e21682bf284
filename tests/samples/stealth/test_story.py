from keeneye.samples.stealth.story import Story
from tests.samples.stealth.yards import guard, play_out, yard


def test_a_thief_in_plain_sight_is_shown_the_look_that_gave_it_away(tmp_path):
    game = yard(tmp_path, characters=[guard(-8, 8, 90, "idler"), guard(4, 0, 180)])
    inquest = Story(game)
    play_out(game, 5)
    blamed = inquest.giveaway
    assert (blamed.guard.name, blamed.cause, blamed.level) == ("sentry", "sight", "alert")
    assert blamed.time < game.simulation.time
    assert blamed.evidence["target_id"] == game.thief.entity.id
    assert inquest.detections[-1].cause == "capture"


def test_in_the_dark_running_is_heard_and_sneaking_is_not(tmp_path):
    causes = []
    for gait in ("running", "crouching"):
        game = yard(tmp_path, characters=[guard(3, 3, 90)], more="ambient = 0")
        inquest = Story(game)
        vars(game.thief.mind).update({"forward": 1, gait: True})
        play_out(game, 1.5)
        causes.append({each.cause for each in inquest.detections})
    assert causes == [{"sound"}, set()]


def test_walking_into_a_guards_back_is_blamed_on_that(tmp_path):
    game = yard(tmp_path, characters=[guard(1.2, 0, 0)], more="ambient = 0")
    inquest = Story(game)
    vars(game.thief.mind).update(forward=1, crouching=True)
    play_out(game, 2)
    assert inquest.giveaway.cause == "capture"
