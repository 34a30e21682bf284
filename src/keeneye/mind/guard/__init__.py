"""The stealth guard: he patrols, investigates, chases, calls his allies and searches."""

from keeneye.mind.guard.guard import Guard

__all__ = ["Guard"]
