"""The percepts of many eyes at one instant, with what meters need of them as flat arrays."""

from collections.abc import Iterable

from keeneye.core.arrays import Bools, Longs, Records
from keeneye.percepts.percept import Percept, unread_percept
from keeneye.percepts.seal import Remembered, Seal, source_behind


class PerceptBatch:
    """One percept for each eye. It is for the loop that runs minds, and is not given to one.

    Attributes:
        stirred: For each eye, whether it has a cue or has recognised a target. An eye without a
            keenness has no targets.
    """

    def __init__(self, seal: Seal, stirred: Bools) -> None:
        self._seal, self.stirred = seal, stirred

    def __len__(self) -> int:
        return len(self.stirred)

    def __getitem__(self, index: int) -> Percept:
        """A new view of one row, 0 <= index < len(self). Views of a row share its picture."""
        if not 0 <= index < len(self.stirred):
            raise IndexError(index)
        return unread_percept(self._seal, index)

    def draw(self, rows: Iterable[int], threads: int) -> None:
        """Draws these eyes' pictures, which will be read later. Any thread may call it."""
        source_behind(self._seal).draw_ahead(rows, threads)

    def unstirred(self, rows: Iterable[int]) -> list[int]:
        """Those of these eyes that judged their targets, and noticed nothing of them."""
        return source_behind(self._seal).unstirred(rows)

    def is_surely_as(self, row: int, remembered: Remembered) -> bool:
        """As `Percept._is_surely_as`."""
        return source_behind(self._seal).is_surely_as(row, remembered)

    def evidence(self) -> tuple[Longs, Records]:
        """Offsets (n + 1,) into `EVIDENCE` rows: each eye's sightings, the nearest first, and then
        its cues. An eye that was neither stirred nor asked to be drawn has none."""
        return source_behind(self._seal).all_evidence()
