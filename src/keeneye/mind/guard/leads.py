"""Leads: noises, glimpses and clues that nobody has tied to a foe.

A lead is not passed on, or one bottle would empty every post. Each guard that has sensed it says
how near it is, before its reaction delay is over, and only the nearest goes to look.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from keeneye.core.arrays import Triple
from keeneye.mind.awareness.config import SuspicionConfig
from keeneye.mind.awareness.readings import Meter
from keeneye.mind.guard.blackboard import Blackboard, Lead
from keeneye.percepts.cue import Cue

_SAME_PLACE = 4.0  # metres
# Seconds.
_SAME_TIME = 0.35  # between two guards' hearing of one sound
_OFFER_LASTS = 1.5
_TELLING_CAUSES = frozenset(["ally", "touch"])


class LeadCall(NamedTuple):
    """An offer to go and look."""

    lead: Lead
    distance: float  # as `distance_to` gives it


def distance_to(lead: Lead, position: Triple) -> float:
    """It never grows, so two guards who are walking away cannot each leave it to the other."""
    return min(lead[3], math.dist(position, lead[0]))


def is_grave(meter: Meter, config: SuspicionConfig) -> bool:
    """Whether it tells of an intruder, so that allies should hear of it."""
    if meter.target is not None or meter.level == "alert" or meter.cause in _TELLING_CAUSES:
        return True
    meaning = config.tags.get(meter.tag or "")
    return meter.tag == "theft" or (meaning is not None and meaning.level == "alert")


def note_leads(
    board: Blackboard,
    meters: Iterable[Meter],
    sounds: Iterable[Cue],
    config: SuspicionConfig,
    position: Triple,
) -> None:
    """Keeps the highest new lead that is about to make the guard go and look."""
    least = config.thresholds[0 if board.wary else 1]
    for meter in meters:
        is_new = meter.time > board.sensed_at and (not board.lead or meter.time > board.lead[1])
        if is_new and meter.value >= least and meter.cause != "order":
            if not is_grave(meter, config):
                loudest = max([each.strength for each in sounds], default=0.0)
                strength, place = loudest * (meter.cause == "sound"), meter.position
                board.lead = place, meter.time, strength, math.dist(position, place)
            return


def note_offers(board: Blackboard, messages: Iterable[object], time: float) -> None:
    offers = [(each.lead, each.distance, time) for each in messages if type(each) is LeadCall]
    if offers:
        board.offers = [each for each in board.offers if time - each[2] <= _OFFER_LASTS] + offers


def is_left_to_an_ally(board: Blackboard, position: Triple, time: float) -> bool:
    """Whether one that is nearer has offered to look into its lead.

    A sound seems to come from a different opening to each, so the one that heard it loudest goes.
    """
    if board.lead is None:
        return False
    (place, when, strength, _), own = board.lead, distance_to(board.lead, position)
    for (their_place, their_time, their_strength, _), distance, heard_at in board.offers:
        if time - heard_at > _OFFER_LASTS:
            continue
        if strength and their_strength and abs(when - their_time) <= _SAME_TIME:
            if their_strength > strength:
                return True
        elif math.dist(place, their_place) <= _SAME_PLACE and distance < own:
            return True
    return False
