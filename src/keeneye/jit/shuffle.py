"""Moves values between the lanes of `simd`'s vectors. `shuffle.pyi` documents each operation."""

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from keeneye.jit.simd import LANES

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


def _picked(builder, a, b, order):
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INT32, LANES), list(order)))


@intrinsic
def low_halves(_typing, a, b):
    def generate(_context, builder, _signature, arguments):
        return _picked(builder, *arguments, (0, 1, 2, 3, 8, 9, 10, 11))

    return (a(a, b), generate) if a == b else None


@intrinsic(prefer_literal=True)
def interleaved(_typing, x, y, z, first):
    def generate(_context, builder, _signature, arguments):
        places = [divmod(first.literal_value + slot, 3) for slot in range(LANES)]
        both = _picked(builder, *arguments[:2], [at + LANES * (axis == 1) for at, axis in places])
        order = [LANES + at if axis == 2 else slot for slot, (at, axis) in enumerate(places)]
        return _picked(builder, both, arguments[2], order)

    fits = x == y == z and isinstance(first, types.IntegerLiteral)
    return (x(x, y, z, first), generate) if fits else None


@intrinsic
def gather_pairs(_typing, array, indices):
    def generate(context, builder, signature, arguments):
        parts = context.make_array(array)(context, builder, arguments[0])

        def pairs_of(slots):
            pairs = ir.Constant(ir.VectorType(_INT64, len(slots)), ir.Undefined)
            for place, slot in enumerate(slots):
                index = builder.zext(builder.extract_element(arguments[1], _INT32(slot)), _INT64)
                if context.enable_boundscheck:
                    size = builder.extract_value(parts.shape, 0)
                    cgutils.do_boundscheck(context, builder, builder.add(index, _INT64(1)), size)
                pointer = builder.bitcast(builder.gep(parts.data, [index]), _INT64.as_pointer())
                pairs = builder.insert_element(pairs, builder.load(pointer, align=4), _INT32(place))
            return builder.bitcast(pairs, indices.llvm)

        # In this order no value crosses the middle of a vector, which is slower on x86.
        a, b = pairs_of((0, 1, 4, 5)), pairs_of((2, 3, 6, 7))
        firsts = 0, 2, 8, 10, 4, 6, 12, 14
        both = [_picked(builder, a, b, [at + step for at in firsts]) for step in (0, 1)]
        return context.make_tuple(builder, signature.return_type, both)

    fits = array.dtype == types.int32 and array.ndim == 1 and array.layout == "C"
    return (types.UniTuple(indices, 2)(array, indices), generate) if fits else None
