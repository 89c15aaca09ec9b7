"""A tile of a 16-bit matrix product, for kernels to call.

x86 multiplies twice as many 16-bit numbers as floats in an instruction, but neither BLAS nor ONNX Runtime
has such a product, and numba does not find the instruction in a loop. So the tile is written in LLVM's
portable vector operations.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic

_CHOSEN = vars(config)["CPU_FEATURES"]
_CPU = (codegen.get_host_cpu_features() if _CHOSEN is None else _CHOSEN).split(",")
IS_FAST = "+avx2" in _CPU
# A tile's sums fill three quarters of the CPU's vector registers.
_LANES, _VECTORS = (16, 4) if "+avx512bw" in _CPU else (8, 2)
TILE_ROWS, TILE_COLUMNS = 6, _LANES * _VECTORS

_INT16, _INT32 = ir.IntType(16), ir.IntType(32)
_SUMS, _PAIRS = ir.VectorType(_INT32, _LANES), ir.VectorType(_INT16, 2 * _LANES)


def _multiply_tile(_: Any, left: Any, right: Any, out: Any) -> Any:
    """`out[i, j]` becomes the sum over k and n of `left[i, 2 * k + n] * right[k, j, n]`.

    Parameters
    ----------
    left : (TILE_ROWS, 2 * K) int16
    right : (K, TILE_COLUMNS, 2) int16, contiguous.
    out : (TILE_ROWS, TILE_COLUMNS) int32. Its rows and those of `left` are each contiguous.
    """
    return types.none(left, right, out), _generate


multiply_tile: Any = intrinsic(_multiply_tile)


def _generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
    left, right, out = (
        context.make_array(kind)(context, builder, value)
        for kind, value in zip(signature.args, arguments, strict=True)
    )

    def place(array: Any, row: Any, item: Any, kind: ir.Type) -> ir.Value:
        """The address of an item of type `kind` in one row."""
        stride = builder.extract_value(array.strides, 0)
        row, item = (stride.type(n) if isinstance(n, int) else n for n in (row, item))
        start = builder.gep(builder.bitcast(array.data, cgutils.voidptr_t), [builder.mul(stride, row)])
        return builder.gep(builder.bitcast(start, kind.as_pointer()), [item])

    sums = [
        [cgutils.alloca_once_value(builder, _SUMS(None)) for _ in range(_VECTORS)] for _ in range(TILE_ROWS)
    ]
    with cgutils.for_range(builder, builder.extract_value(right.shape, 0)) as loop:
        columns = [builder.load(place(right, loop.index, n, _PAIRS), align=2) for n in range(_VECTORS)]
        for row, totals in enumerate(sums):
            pair = _repeated(builder, builder.load(place(left, row, loop.index, _INT32), align=2))
            for total, column in zip(totals, columns, strict=True):
                builder.store(builder.add(builder.load(total), _pair_products(builder, pair, column)), total)
    for row, totals in enumerate(sums):
        for n, total in enumerate(totals):
            builder.store(builder.load(total), place(out, row, n, _SUMS), align=4)
    return context.get_dummy_value()


def _repeated(builder: ir.IRBuilder, pair: ir.Value) -> ir.Value:
    first = builder.insert_element(_SUMS(None), pair, _INT32(0))
    return builder.bitcast(builder.shuffle_vector(first, first, _SUMS(None)), _PAIRS)


def _pair_products(builder: ir.IRBuilder, first: ir.Value, second: ir.Value) -> ir.Value:
    """LLVM makes this one instruction, `pmaddwd`."""
    wide = ir.VectorType(_INT32, 2 * _LANES)
    products = builder.mul(builder.sext(first, wide), builder.sext(second, wide))
    even, odd = (_SUMS([*range(start, 2 * _LANES, 2)]) for start in (0, 1))
    return builder.add(*(builder.shuffle_vector(products, products, lanes) for lanes in (even, odd)))
