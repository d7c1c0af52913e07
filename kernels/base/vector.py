"""Vectors of eight numbers for Numba. LLVM splits them to suit the CPU, so one source serves AVX-512, AVX2 and NEON.

Floats have + - * / abs and comparisons, which give masks. Words, as wide as their floats, have + - * & | ^ << >>. Masks
have & and |. A scalar operand stands for itself in every lane. Nothing here checks bounds.

Floats are single if they come from a float32 array, so one kernel serves both precisions. Where a single vector meets
a double one, the result is double.

Eight doubles take two registers of AVX2, and eight singles half of one of AVX-512. A loop that must fill the
registers in both precisions takes another width: one register, four, or a strip of 256 bytes. The operands of an
operator must be equally wide.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from .compiling import MANY_REGISTERS
from .layout import LANES

Vector = Any
Emit = Callable[..., Any]


_FLOATS, _SINGLES, _WORDS, _HALF_WORDS, _MASK = types.float64, types.float32, types.int64, types.int32, types.boolean
_LLVM = {_FLOATS: ir.DoubleType(), _WORDS: ir.IntType(64), _MASK: ir.IntType(1)}
_LLVM |= {_SINGLES: ir.FloatType(), _HALF_WORDS: ir.IntType(32)}
_DOUBLED = {_SINGLES: _FLOATS, _HALF_WORDS: _WORDS}


def lanes_in_register(single: bool) -> int:
    return (64 if MANY_REGISTERS else 32) // (4 if single else 8)


def lanes_in_strip(single: bool) -> int:
    return 64 if single else 32


# Doubles in four registers. An operator then gives four instructions that do not wait for each other, where a core
# cannot look far enough ahead to overlap the iterations of a loop.
WIDE = 4 * lanes_in_register(single=False)


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, element: types.Type, lanes: int = LANES) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(f"Vector({element}, {lanes})")

    @property
    def llvm(self) -> Any:
        return ir.VectorType(_LLVM[self.element], self.lanes)


EIGHT_DOUBLES = VectorType(_FLOATS).llvm


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, kind.llvm)


def shuffle(builder: Any, a: Any, b: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes)))


def _floats_for(*given: types.Type) -> VectorType:
    """As wide as the vectors. The precision is that of the array, or else of the vectors, or of the first scalar."""
    vectors = [kind for kind in given if isinstance(kind, VectorType)]
    elements = {given[0].dtype} if isinstance(given[0], types.Array) else {kind.element for kind in vectors}
    is_single = {given[0], *elements} & {_SINGLES, _HALF_WORDS} and _FLOATS not in elements
    return VectorType(_SINGLES if is_single else _FLOATS, vectors[0].lanes if vectors else LANES)


def _sized(lanes: Callable[[bool], int]) -> Callable[..., VectorType]:
    return lambda array, *_: VectorType(array.dtype, lanes(array.dtype == _SINGLES))


_four_of, _register_of, _strip_of = _sized(lambda _: 4), _sized(lanes_in_register), _sized(lanes_in_strip)
_wide_of = _sized(lambda _: WIDE)


def broadcast(builder: Any, scalar: Any, vector_type: Any) -> Any:
    first = builder.insert_element(ir.Constant(vector_type, ir.Undefined), scalar, ir.IntType(32)(0))
    return shuffle(builder, first, first, [0] * vector_type.count)


def _widen(context: Any, builder: Any, value: Any, given: types.Type, kind: VectorType) -> Any:
    if isinstance(given, VectorType) and {given.element, kind.element} == {_SINGLES, _FLOATS}:
        return (builder.fpext if kind.element == _FLOATS else builder.fptrunc)(value, kind.llvm)
    if isinstance(given, VectorType | types.Array):
        return value
    return broadcast(builder, context.cast(builder, value, given, kind.element), kind.llvm)


def _declare(function: Any, result: Callable[..., types.Type | None]) -> None:
    """`result` maps the arguments' types to the result's, or to None where they do not fit."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, given: tuple[types.Type, ...], _: object) -> object:
            kind = result(*given)
            return None if kind is None else kind(*map(types.unliteral, given))

    infer_global(function, types.Function(Template))


def _operator(functions: list[Any], emitters: dict[types.Type, Emit], element: types.Type | None = None) -> None:
    def kind_of(*given: types.Type) -> VectorType | None:
        vectors = {kind for kind in given if isinstance(kind, VectorType)}
        vectors -= {VectorType(_SINGLES, kind.lanes) for kind in vectors if kind.element == _FLOATS}
        kind = vectors.pop() if len(vectors) == 1 else None
        return kind if kind and _DOUBLED.get(kind.element, kind.element) in emitters else None

    def result(*given: types.Type) -> VectorType | None:
        kind = kind_of(*given)
        return kind and VectorType(element or kind.element, kind.lanes)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = kind_of(*signature.args)
        assert kind is not None
        pairs = zip(values, signature.args, strict=True)
        emit = emitters[_DOUBLED.get(kind.element, kind.element)]
        return emit(builder, *(_widen(context, builder, value, given, kind) for value, given in pairs))

    for function in functions:
        _declare(function, result)
        for given in [(VectorType,), (VectorType,) * 2, (VectorType, types.Number), (types.Number, VectorType)]:
            lower_builtin(function, *given)(lower)


def _fusable(name: str) -> Emit:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"])


def _llvm(name: str) -> Emit:
    def emit(builder: Any, *values: Any) -> Any:
        kind = values[0].type
        signature = ir.FunctionType(kind, [kind] * len(values))
        full_name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, full_name), values)

    return emit


def _comparison(symbol: str) -> Emit:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


_B = ir.IRBuilder
_operator([operator.add, operator.iadd], {_FLOATS: _fusable("fadd"), _WORDS: _B.add})
_operator([operator.sub, operator.isub], {_FLOATS: _fusable("fsub"), _WORDS: _B.sub})
_operator([operator.mul, operator.imul], {_FLOATS: _fusable("fmul"), _WORDS: _B.mul})
_operator([operator.truediv], {_FLOATS: _B.fdiv})
_operator([operator.neg], {_FLOATS: _B.fneg})
_operator([abs], {_FLOATS: _llvm("fabs")})
_operator([operator.and_], {_WORDS: _B.and_, _MASK: _B.and_})
_operator([operator.or_], {_WORDS: _B.or_, _MASK: _B.or_})
_operator([operator.xor], {_WORDS: _B.xor})
_operator([operator.lshift], {_WORDS: _B.shl})
_operator([operator.rshift], {_WORDS: _B.lshr})
for _symbol, _function in {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}.items():
    _operator([_function], {_FLOATS: _comparison(_symbol)}, _MASK)
_operator([operator.eq], {_FLOATS: _comparison("=="), _WORDS: lambda b, x, y: b.icmp_signed("==", x, y)}, _MASK)


def _primitive(result: Any, scalars: Any = None) -> Callable[[Emit], Emit]:
    """Makes `emit(builder, *values)` a function for kernels. A type here may be a function of the arguments' types.

    Scalars are widened to the vector type `scalars`. An array and its indices arrive as the address of one such.
    """

    def chosen(kind: Any, given: tuple[types.Type, ...]) -> Any:
        return kind if isinstance(kind, types.Type) else kind(*given)

    def define(emit: Emit) -> Emit:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs, first = list(zip(values, signature.args, strict=True)), []
            wide = scalars and chosen(scalars, signature.args)
            if values and isinstance(kind := signature.args[0], types.Array):
                array = context.make_array(kind)(context, builder, values[0])
                index = [context.cast(builder, *pair, types.intp) for pair in pairs[1 : kind.ndim + 1]]
                address = cgutils.get_item_pointer(context, builder, kind, array, index)
                pairs, first = pairs[kind.ndim + 1 :], [builder.bitcast(address, wide.llvm.as_pointer())]
            rest = [_widen(context, builder, *pair, wide) if wide else pair[0] for pair in pairs]
            value = emit(builder, *first, *rest)
            return context.get_dummy_value() if result is types.none else value

        _declare(emit, lambda *given: chosen(result, given))
        lower_builtin(emit, types.VarArg(types.Any))(lower)
        return emit

    return define


def _is_single(vector_type: Any) -> bool:
    return vector_type.element in (_LLVM[_SINGLES], _LLVM[_HALF_WORDS])


def _load(builder: Any, address: Any) -> Any:
    return builder.load(address, align=4 if _is_single(address.type.pointee) else 8)


@_primitive(_floats_for, _floats_for)
def load(builder: Any, address: Any) -> Any:
    """load(array, *index): eight neighbours along the last axis."""
    return _load(builder, address)


@_primitive(_four_of, _four_of)
def load_four(builder: Any, address: Any) -> Any:
    return _load(builder, address)


@_primitive(_register_of, _register_of)
def load_register(builder: Any, address: Any) -> Any:
    return _load(builder, address)


@_primitive(_strip_of, _strip_of)
def load_strip(builder: Any, address: Any) -> Any:
    return _load(builder, address)


@_primitive(_wide_of, _wide_of)
def load_wide(builder: Any, address: Any) -> Any:
    return _load(builder, address)


@_primitive(lambda a: VectorType(a.element, WIDE))
def repeated(builder: Any, a: Any) -> Any:
    """Eight numbers, over and over, in a wide vector."""
    return shuffle(builder, a, a, [i % LANES for i in range(WIDE)])


@_primitive(types.int64, _register_of)
def register_lanes(_: Any, address: Any) -> Any:
    """register_lanes(array): a constant."""
    return ir.IntType(64)(address.type.pointee.count)


@_primitive(types.none, _floats_for)
def store(builder: Any, address: Any, value: Any) -> Any:
    """store(array, *index, value)"""
    return builder.store(value, address, align=4 if _is_single(value.type) else 8)


@_primitive(_floats_for, _floats_for)
def splat(_: Any, value: Any) -> Any:
    return value


@_primitive(lambda _, like: _floats_for(like), lambda _, like: _floats_for(like))
def splat_for(_: Any, value: Any, like: Any) -> Any:
    """In the precision of an array, or in the precision and width of a vector."""
    return value


@_primitive(types.boolean)
def is_single(_: Any, a: Any) -> Any:
    """A constant, so that a branch on it costs nothing."""
    return ir.IntType(1)(_is_single(a.type))


@_primitive(VectorType(_WORDS), VectorType(_WORDS))
def splat_word(_: Any, value: Any) -> Any:
    return value


@_primitive(VectorType(_WORDS))
def lane_numbers(_: Any) -> Any:
    return ir.Constant(VectorType(_WORDS).llvm, list(range(LANES)))


@_primitive(VectorType(_WORDS, WIDE))
def wide_lane_numbers(_: Any) -> Any:
    return ir.Constant(VectorType(_WORDS, WIDE).llvm, list(range(WIDE)))


@_primitive(_floats_for, _floats_for)
def where(builder: Any, mask: Any, if_set: Any, otherwise: Any) -> Any:
    return builder.select(mask, if_set, otherwise)


@_primitive(_floats_for, _floats_for)
def minimum(builder: Any, a: Any, b: Any) -> Any:
    """b if either is NaN, as the hardware does it."""
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_primitive(_floats_for, _floats_for)
def maximum(builder: Any, a: Any, b: Any) -> Any:
    """b if either is NaN."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_primitive(_floats_for, _floats_for)
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a b + c. With operators, LLVM does not fuse a product that two sums share."""
    return _llvm("fmuladd")(builder, a, b, c)


@_primitive(lambda x, _: x)
def polynomial(builder: Any, x: Any, terms: Any) -> Any:
    """By Horner's rule, from a tuple of doubles that starts with the constant term."""
    *lower, value = (broadcast(builder, term, x.type) for term in cgutils.unpack_tuple(builder, terms))
    for term in reversed(lower):
        value = _fusable("fadd")(builder, _fusable("fmul")(builder, value, x), term)
    return value


@_primitive(_floats_for)
def sqrt(builder: Any, a: Any) -> Any:
    return _llvm("sqrt")(builder, a)


@_primitive(lambda a: VectorType(_HALF_WORDS if a.element == _SINGLES else _WORDS, a.lanes))
def as_words(builder: Any, a: Any) -> Any:
    return builder.bitcast(a, ir.VectorType(_LLVM[_HALF_WORDS if _is_single(a.type) else _WORDS], a.type.count))


@_primitive(_floats_for)
def as_floats(builder: Any, a: Any) -> Any:
    return builder.bitcast(a, ir.VectorType(_LLVM[_SINGLES if _is_single(a.type) else _FLOATS], a.type.count))


@_primitive(lambda a, *_: a.element)
def lane(builder: Any, a: Any, number: Any) -> Any:
    return builder.extract_element(a, number)


@_primitive(_floats_for, _floats_for)
def fold(builder: Any, a: Any, b: Any) -> Any:
    """The sums of neighbouring lanes, a's and then b's. Three levels of folds total eight vectors at once."""
    even, odd = (shuffle(builder, a, b, list(range(first, 2 * LANES, 2))) for first in (0, 1))
    return builder.fadd(even, odd)


def parts_of(builder: Any, a: Any, lanes: int) -> list[Any]:
    return [shuffle(builder, a, a, range(first, first + lanes)) for first in range(0, a.type.count, lanes)]


@_primitive(lambda sums, _: sums)
def add_parts(builder: Any, sums: Any, wider: Any) -> Any:
    """Adds to `sums` each part of `wider` that is as wide as it."""
    return functools.reduce(
        functools.partial(_fusable("fadd"), builder), parts_of(builder, wider, sums.type.count), sums
    )


@_primitive(lambda a, *_: VectorType(a.element, 4))
def four_totals(builder: Any, *vectors: Any) -> Any:
    """A vector of four lanes, with the total of each of four vectors."""

    def join(a: Any, b: Any, first: Sequence[int], second: Sequence[int]) -> Any:
        return builder.fadd(shuffle(builder, a, b, first), shuffle(builder, a, b, second))

    def four(a: Any) -> Any:
        return a if a.type.count == 4 else four(builder.fadd(*parts_of(builder, a, a.type.count // 2)))

    a, b, c, d = map(four, vectors)
    # These shuffles take one instruction each.
    pairs = ((0, 4, 1, 5), (2, 6, 3, 7)) if _is_single(a.type) else ((0, 4, 2, 6), (1, 5, 3, 7))
    return join(join(a, b, *pairs), join(c, d, *pairs), (0, 1, 4, 5), (2, 3, 6, 7))


def _across(builder: Any, a: Any, join: Emit) -> Any:
    lanes = distance = a.type.count
    while distance := distance // 2:
        a = join(builder, a, shuffle(builder, a, a, [i ^ distance for i in range(lanes)]))
    return builder.extract_element(a, ir.IntType(32)(0))


@_primitive(lambda a, *_: a.element)
def total(builder: Any, a: Any) -> Any:
    return _across(builder, a, _B.fadd)


@_primitive(lambda a, *_: a.element)
def least(builder: Any, a: Any) -> Any:
    return _across(builder, a, minimum)


@_primitive(lambda a, *_: a.element)
def greatest(builder: Any, a: Any) -> Any:
    return _across(builder, a, maximum)


@_primitive(types.int64)
def first_lane(builder: Any, mask: Any) -> Any:
    """The number of the first lane that is set; LANES if none is."""
    return builder.zext(builder.cttz(builder.bitcast(mask, ir.IntType(LANES)), cgutils.false_bit), ir.IntType(64))
