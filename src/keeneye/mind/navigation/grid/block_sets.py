"""Sets of a level's blocks, as 64x64 bits that repeat. A far block is in one by chance at times."""

from keeneye.core.arrays import Longs
from keeneye.jit.kernel import kernel
from keeneye.mind.navigation.grid.level_tiles import BLOCK_BITS

WORDS = 64


@kernel
def holds(blocks: Longs, x: int, y: int) -> bool:
    """Whether the block of this column is in the set."""
    return bool(blocks[x >> BLOCK_BITS & 63] >> (y >> BLOCK_BITS & 63) & 1)


@kernel
def add_block(blocks: Longs, x: int, y: int) -> None:
    blocks[x >> BLOCK_BITS & 63] |= 1 << (y >> BLOCK_BITS & 63)


@kernel
def add_blocks_round(blocks: Longs, x: int, y: int, cells: int) -> None:
    """Adds those that are within a few cells of a column."""
    for corner in range(4):
        add_block(
            blocks, x + (cells if corner & 1 else -cells), y + (cells if corner & 2 else -cells)
        )


@kernel
def spread_within(blocks: Longs, limits: Longs) -> None:
    """Adds each block of `limits` that a chain of them joins to the set."""
    grew = True
    while grew:
        grew = False
        for word in range(WORDS):
            near = blocks[word - 1 & 63] | blocks[word] | blocks[word + 1 & 63]
            near |= near << 1 | near >> 63 & 1 | near >> 1 & (1 << 63) - 1 | near << 63
            grew |= near & limits[word] & ~blocks[word] != 0
            blocks[word] |= near & limits[word]
