import numpy as np

from keeneye.jit.kernel import entry
from keeneye.jit.shuffle import gather_pairs, interleaved, low_halves
from keeneye.jit.simd import load, load_int, store


@entry
def _shuffle(rows, table, indices, floats, ints):
    x, y, z = load(rows, 0), load(rows, 1), load(rows, 2)
    store(floats, 0, low_halves(x, y))
    store(floats, 1, interleaved(x, y, z, 4))
    store(floats, 2, interleaved(x, y, z, 16))
    first, second = gather_pairs(table, load_int(indices, 0))
    store(ints, 0, first)
    store(ints, 1, second)


def test_lanes_go_where_numpy_puts_them():
    rng = np.random.default_rng(0)
    rows, table = rng.random((3, 8), np.float32), rng.integers(-(2**31), 2**31, 50, np.int32)
    indices = rng.integers(0, 49, 8, np.int32)
    floats, ints = np.empty((3, 8), np.float32), np.empty((2, 8), np.int32)
    _shuffle(rows, table, indices, floats, ints)
    woven = rows.T.ravel()
    assert np.array_equal(floats, [rows[:2, :4].ravel(), woven[4:12], woven[16:]])
    assert np.array_equal(ints, [table[indices], table[indices + 1]])
