"""`keeneye audit`."""


def audit() -> None:
    """Measure where a player can hide."""
