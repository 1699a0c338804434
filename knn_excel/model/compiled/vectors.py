"""A vector of float32 lanes for Numba code, held in the processor's own vector registers.

Numba's loop vectorizer cannot keep sums in registers across columns, which is most of the speed
of a scan. LLVM splits these vectors to fit whatever processor it finds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic, models, overload, register_model

from knn_excel.model.compiled.kernels import inlined

# Four sums of this many lanes, and their operands, fit in the registers.
LANES = 32 if binding.get_host_cpu_features().get("avx512f") else 16

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_WORDS = ir.VectorType(ir.IntType(32), LANES)


class _Vector(types.Type):
    pass


vector = _Vector("vector")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


_intrinsic: Any = intrinsic  # its callers leave out the first argument, which confuses mypy
trailing_zeros: Any = numbers.trailing_zeros


def empty_blocks(rows: int, columns: int) -> np.ndarray:
    """Blocks by columns by LANES, on a cache line: a load across two takes twice as long."""
    size = -(-rows // LANES) * columns * LANES
    room = np.zeros(size + 16, np.float32)
    start = -room.ctypes.data % 64 // 4
    return room[start : start + size].reshape(-1, columns, LANES)


def lay(points: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Write rows by columns into the first blocks, and return the blocks."""
    (whole, rest), columns = divmod(len(points), LANES), points.shape[1]
    blocks[:whole] = points[: whole * LANES].reshape(whole, LANES, columns).transpose(0, 2, 1)
    blocks[whole : whole + 1, :, :rest] = points[whole * LANES :].T
    return blocks


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), _FLOATS.as_pointer())


@_intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """Read LANES numbers from a contiguous float32 array, counting as if it were flat."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.load(_address(context, builder, array, *given), align=4)

    return vector(array, types.intp), emit


@_intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        builder.store(given[2], _address(context, builder, array, *given[:2]), align=4)

    return types.void(array, types.intp, vector), emit


def _lanewise(build: Callable, result: Any = vector) -> Any:
    """Make an operation on two vectors. A plain number stands for itself in every lane."""

    def spread(builder: Any, value: Any) -> Any:
        if value.type == _FLOATS:
            return value
        first = builder.insert_element(_FLOATS(None), value, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _WORDS(None))

    @_intrinsic
    def operation(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            return build(builder, *(spread(builder, value) for value in given))

        return result(
            *(vector if kind == vector else types.float32 for kind in (left, right))
        ), emit

    return operation


def _call(builder: Any, name: str, result: Any, *given: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in given])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, given)


def _define_operator(symbol: Callable, instruction: str) -> None:
    # "contract" lets a product and a sum fuse into one instruction.
    operation = _lanewise(lambda b, x, y: getattr(b, instruction)(x, y, flags=["contract"]))

    @overload(symbol)
    def choose(left: Any, right: Any) -> Any:
        def apply(left: Any, right: Any) -> Any:
            return operation(left, right)

        return apply if vector in (left, right) else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _bits(builder: Any, lanes: Any) -> Any:
    return builder.bitcast(lanes, _WORDS)


def _lanes_below(builder: Any, left: Any, right: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<", left, right), ir.IntType(LANES))
    return builder.zext(bits, ir.IntType(64))


def _sum_lanes(builder: Any, start: Any, lanes: Any) -> Any:
    first = builder.extract_element(start, ir.IntType(32)(0))
    total = _call(builder, f"vector.reduce.fadd.v{LANES}f32", ir.FloatType(), first, lanes)
    total.fastmath.add("reassoc")
    return total


def _shift_exponent(builder: Any, lanes: Any, power: Any) -> Any:
    shift = builder.shl(builder.fptosi(power, _WORDS), _WORDS([23] * LANES))
    return builder.bitcast(builder.add(_bits(builder, lanes), shift), _FLOATS)


def _exponent(builder: Any, lanes: Any, bias: Any) -> Any:
    stored = builder.lshr(_bits(builder, lanes), _WORDS([23] * LANES))
    return builder.fsub(builder.sitofp(stored, _FLOATS), bias)


lesser = _lanewise(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
greater = _lanewise(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
equal = _lanewise(lambda b, x, y: b.uitofp(b.fcmp_ordered("==", x, y), _FLOATS))  # 1 or 0
gap = _lanewise(lambda b, x, y: _call(b, f"fabs.v{LANES}f32", _FLOATS, b.fsub(x, y)))
lanes_below = _lanewise(_lanes_below, types.int64)  # a bit for each lane where left < right
add_lanes = _lanewise(_sum_lanes, types.float32)  # a number plus every lane of a vector
_floor_of_sum = _lanewise(lambda b, x, y: _call(b, f"floor.v{LANES}f32", _FLOATS, b.fadd(x, y)))
_times_two_to = _lanewise(_shift_exponent)
_exponent_less = _lanewise(_exponent)


@inlined
def filled(number: float) -> Any:
    return lesser(number, number)


@inlined
def exp2(x: Any) -> Any:
    """Two to the power x, within a relative 1e-5, and never below 2**-100."""
    x = greater(x, -100.0)
    whole = _floor_of_sum(x, 0.5)
    t = (x - whole) * 0.6931471805599453
    series = 1.0 + t * (1.0 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120)))))
    return _times_two_to(series, whole)


@inlined
def log2(x: Any) -> Any:
    """The logarithm of x >= 0 within 1e-5; about -127 for zero."""
    exponent = _exponent_less(x, 127.0)
    mantissa = _times_two_to(x, 0.0 - exponent)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    t = s * s
    series = 1.0 + t * (1 / 3 + t * (1 / 5 + t * (1 / 7 + t * (1 / 9))))
    return exponent + s * series * 2.8853900817779268
