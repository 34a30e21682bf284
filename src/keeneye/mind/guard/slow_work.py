"""What a guard keeps so that most of its thoughts need no slow work. None of it is saved."""

from dataclasses import dataclass

from keeneye.mind.guard.rest import Rest
from keeneye.mind.navigation.polyline import waypoints_of
from keeneye.mind.navigation.state import NavState
from keeneye.percepts.cue import Cue
from keeneye.percepts.intent import STILL, Intent
from keeneye.percepts.moment import Moment


@dataclass(slots=True)
class SlowWork:
    """Slow work is reviewing the whole view, mapping, planning and searching."""

    done: bool = False  # in the latest thought
    wanted: bool = False  # in the latest thought, but denied
    # The kinds that it looks for on every thought, and the settings that they follow from.
    sought: frozenset[str] = frozenset()  # foes and clues
    watched: frozenset[str] = frozenset()  # doors and valuables
    config: object = None
    revision: int = -1
    rest: Rest | None = None  # that the latest thought began
    earlier: Moment | None = None  # the one before this thought's, if a review may use that
    vanished: tuple[Cue, ...] = ()  # what a simulation's comparison of its views has just found
    _path: object = None
    _walk: Intent = STILL  # along `_path`

    def keep_walk(self, nav: NavState, intent: Intent) -> None:
        """Notes the intent that was made from the present path."""
        self._path, self._walk = nav.path, intent._with(action=None, at=None)

    def walk_along(self, nav: NavState) -> Intent:
        """Its `path` is the same tuple each time, which a body recognises at once."""
        if self._path is not nav.path:
            self.keep_walk(nav, STILL._with(path=waypoints_of(nav.path), speed=nav.pace))
        return self._walk
