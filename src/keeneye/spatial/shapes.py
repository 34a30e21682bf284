"""What keeps the BLASes of a frame alive, and gives Python any one of them."""

from collections.abc import Iterator
from typing import Any, Protocol, overload

import numpy as np
from numpy.typing import NDArray

from keeneye.core.arrays import Longs
from keeneye.spatial.blas import Blas


class ShapeOwner(Protocol):
    """A `Blas`, or something that holds many deferred ones."""

    def shape_at(self, address: int) -> Blas: ...
    def load_textures(self) -> None: ...


class Shapes:
    """Indexed by row like an array of `Blas`. One that is taken out keeps no other alive.

    Args:
        owners: A `ShapeOwner` for each row.
        addresses: The address of each row's BLAS.
        untextured: Holds anything until the textures are loaded. Shapes that have the same
            materials may share it.
    """

    def __init__(self, owners: NDArray[Any], addresses: Longs, untextured: list[bool]) -> None:
        self.owners, self._addresses, self.untextured = owners, addresses, untextured

    def __len__(self) -> int:
        return len(self.owners)

    def __iter__(self) -> Iterator[Blas]:
        return iter(self[:])

    @overload
    def __getitem__(self, rows: int | np.integer) -> Blas: ...
    @overload
    def __getitem__(self, rows: NDArray[Any] | list[int] | slice) -> NDArray[Any]: ...
    def __getitem__(self, rows: Any) -> Any:
        if not isinstance(owners := self.owners[rows], np.ndarray):
            return owners.shape_at(self._addresses.item(rows))
        pairs = zip(owners.tolist(), self._addresses[rows].tolist(), strict=True)
        return np.array([owner.shape_at(address) for owner, address in pairs], object)

    def load_textures(self) -> None:
        """Decodes every texture, for shading."""
        if self.untextured:
            for owner in set(self.owners.tolist()):
                owner.load_textures()
            self.untextured.clear()


def shapes_of(blases: NDArray[Any]) -> Shapes:
    """From an array of `Blas`."""
    return Shapes(blases, np.array([each.address for each in blases], np.int64), [True])
