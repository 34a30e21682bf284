"""Asks the processor to start fetching memory that a kernel will soon read."""

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

_READ, _EVERY_LEVEL, _DATA = map(ir.IntType(32), (0, 3, 1))


@intrinsic
def prefetch(_typing, address):
    def generate(context, builder, _signature, arguments):
        given = builder.inttoptr(arguments[0], cgutils.voidptr_t), _READ, _EVERY_LEVEL, _DATA
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in given])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), given
        )
        return context.get_dummy_value()

    return types.none(types.int64), generate
