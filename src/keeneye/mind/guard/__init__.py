"""The stealth guard: it patrols, investigates, chases, calls its allies and searches."""

from keeneye.mind.guard.clues import Clues
from keeneye.mind.guard.guard import Guard
from keeneye.mind.guard.search import Search

__all__ = ["Clues", "Guard", "Search"]
