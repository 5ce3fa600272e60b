"""Eight numbers that compiled code treats as one, with the processor's vector instructions.

Numba vectorises only loops over adjacent memory, and a node's features are drawn at random. Lanes
take Python's operators, with a plain number standing for eight of it. Every lane is rounded as a
plain number would be, so no result depends on the processor.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
_INDEX = ir.IntType(32)
# Callers do not pass the first parameter, which is Numba's own.
_intrinsic: Callable[..., Any] = intrinsic


class Lanes(types.Type):
    """The Numba type of `LANES` signed integers, floats or truth values."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        vector = ir.VectorType(manager.lookup(kind.dtype).get_value_type(), LANES)
        super().__init__(manager, kind, vector)


def table(rows: int, dtype: Any) -> np.ndarray:
    """Zeros, `LANES` wide, of which no row lies across two of the processor's cache lines."""
    size = rows * LANES * np.dtype(dtype).itemsize
    room = np.zeros(size + 64, np.uint8)
    start = -room.ctypes.data % 64
    return room[start : start + size].view(dtype).reshape(rows, LANES)


@_intrinsic
def load(_: Any, table: Any, row: Any) -> Any:
    """A row of a table that is `LANES` wide."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_row(context, builder, signature, values), align=1)

    return Lanes(table.dtype)(table, types.intp), build


@_intrinsic
def store(_: Any, table: Any, row: Any, lanes: Any) -> Any:
    """Overwrite a row of a table that is `LANES` wide."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        converted = _as_lanes(context, builder, values[2], lanes, table.dtype)
        builder.store(converted, _row(context, builder, signature, values), align=1)

    return types.none(table, types.intp, lanes), build


@_intrinsic
def gather(_: Any, array: Any, places: Any, shift: Any) -> Any:
    """``array.flat[places + shift]``. Unsigned values become 32-bit integers."""
    dtype = array.dtype if array.dtype.signed else types.int32

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        found = context.get_value_type(Lanes(array.dtype))(ir.Undefined)
        for lane in map(_INDEX, range(LANES)):
            start = builder.gep(data, [builder.extract_element(values[1], lane)])
            found = builder.insert_element(
                found, builder.load(builder.gep(start, values[2:])), lane
            )
        return builder.zext(found, context.get_value_type(Lanes(dtype)))

    return Lanes(dtype)(array, places, types.intp), build


@_intrinsic
def as_lanes(_: Any, value: Any, kind: Any) -> Any:
    """A number, or lanes, as lanes of a type such as `numba.int64`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_lanes(context, builder, values[0], value, kind.dtype)

    return Lanes(kind.dtype)(value, kind), build


@_intrinsic
def where(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """As NumPy's."""
    dtype = _lane_type(chosen, otherwise)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sides = zip(values[1:], (chosen, otherwise), strict=True)
        return builder.select(values[0], *(_as_lanes(context, builder, *s, dtype) for s in sides))

    return Lanes(dtype)(condition, chosen, otherwise), build


def _row(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    table = signature.args[0]
    data = context.make_array(table)(context, builder, values[0]).data
    rows = builder.bitcast(data, context.get_value_type(Lanes(table.dtype)).as_pointer())
    return builder.gep(rows, [values[1]])


def _lane_type(*kinds: types.Type) -> types.Type:
    return next(kind.dtype for kind in kinds if isinstance(kind, Lanes))


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, dtype: Any) -> Any:
    wanted = context.get_value_type(Lanes(dtype))
    if not isinstance(kind, Lanes):
        number = context.cast(builder, value, kind, dtype)
        first = builder.insert_element(wanted(ir.Undefined), number, _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))
    if kind.dtype == dtype:
        return value
    if isinstance(dtype, types.Float):
        return builder.sitofp(value, wanted)
    return (builder.sext if dtype.bitwidth > kind.dtype.bitwidth else builder.trunc)(value, wanted)


def _define(function: Callable[..., Any], of_integers: str, of_floats: str = "") -> None:
    """Give lanes an operator, by the names of LLVM's instructions or by a comparison's sign."""
    compares = not of_integers[0].isalpha()

    @type_callable(function)
    def _result(_: Any) -> Any:
        def result(left: Any, right: Any) -> Lanes | None:
            if not (isinstance(left, Lanes) or isinstance(right, Lanes)):
                return None
            return Lanes(types.boolean if compares else _lane_type(left, right))

        return result

    @lower_builtin(function, Lanes, Lanes)
    @lower_builtin(function, Lanes, types.Number)
    @lower_builtin(function, types.Number, Lanes)
    def _build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        dtype = _lane_type(*signature.args)
        sides = zip(values, signature.args, strict=True)
        left, right = (_as_lanes(context, builder, *side, dtype) for side in sides)
        is_float = isinstance(dtype, types.Float)
        if compares:
            compare = builder.fcmp_ordered if is_float else builder.icmp_signed
            return compare(of_integers, left, right)
        return getattr(builder, of_floats if is_float else of_integers)(left, right)


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.truediv, "sdiv", "fdiv")
_define(operator.and_, "and_")
_define(operator.lshift, "shl")
_define(operator.rshift, "ashr")
_define(operator.gt, ">")
_define(operator.ge, ">=")
