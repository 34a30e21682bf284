"""A layout whose pinned arrays Python too can find from their address."""

from weakref import WeakValueDictionary

from keeneye.jit.pinned import Pinned, PinnedLayout, TupleT


class FindableLayout(PinnedLayout[TupleT]):
    """It is slower to pin, so it suits what is pinned seldom."""

    def __init__(self, example: TupleT) -> None:
        super().__init__(example)
        self.by_address = WeakValueDictionary[int, Pinned[TupleT]]()

    def pin(self, arrays: TupleT) -> Pinned[TupleT]:
        pinned = super().pin(arrays)
        self.by_address[pinned.address] = pinned
        return pinned
