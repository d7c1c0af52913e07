"""Vectors of eight numbers for Numba. LLVM splits them to suit the CPU, so one source serves AVX-512, AVX2 and NEON.

Floats have + - * / abs and comparisons, which give masks. Words, as wide as their floats, have + - * & | ^ << >>. Masks
have & and |. A scalar operand stands for itself in every lane. Nothing here checks bounds.

Floats are single if they come from a float32 array, so one kernel serves both precisions. Where a single vector meets
a double one, the result is double.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from .layout import LANES

Vector = Any
Emit = Callable[..., Any]


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, element: types.Type) -> None:
        self.element = element
        super().__init__(f"Vector({element})")


_FLOATS, _WORDS, _MASK = _VectorType(types.float64), _VectorType(types.int64), _VectorType(types.boolean)
_SINGLES, _HALF_WORDS = _VectorType(types.float32), _VectorType(types.int32)
_ELEMENTS = {_FLOATS: ir.DoubleType(), _WORDS: ir.IntType(64), _MASK: ir.IntType(1)}
_ELEMENTS |= {_SINGLES: ir.FloatType(), _HALF_WORDS: ir.IntType(32)}
_DOUBLED = {_SINGLES: _FLOATS, _HALF_WORDS: _WORDS}
_LLVM = {kind: ir.VectorType(element, LANES) for kind, element in _ELEMENTS.items()}


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, _LLVM[kind])


def _shuffle(builder: Any, a: Any, b: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(ir.IntType(32), LANES), lanes))


def _floats_for(*given: types.Type) -> _VectorType:
    """The precision of the array, or else of the vectors, or else of the first scalar."""
    if isinstance(given[0], types.Array):
        return _SINGLES if given[0].dtype == types.float32 else _FLOATS
    is_single = _SINGLES in given or _HALF_WORDS in given or given[0] == types.float32
    return _SINGLES if is_single and _FLOATS not in given else _FLOATS


def _widen(context: Any, builder: Any, value: Any, given: types.Type, kind: _VectorType) -> Any:
    if {given, kind} == {_SINGLES, _FLOATS}:
        return (builder.fpext if kind == _FLOATS else builder.fptrunc)(value, _LLVM[kind])
    if isinstance(given, _VectorType | types.Array):
        return value
    scalar = context.cast(builder, value, given, kind.element)
    first = builder.insert_element(ir.Constant(_LLVM[kind], ir.Undefined), scalar, ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * LANES)


def _declare(function: Any, result: Callable[..., types.Type | None]) -> None:
    """`result` maps the arguments' types to the result's, or to None where they do not fit."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, given: tuple[types.Type, ...], _: object) -> object:
            kind = result(*given)
            return None if kind is None else kind(*map(types.unliteral, given))

    infer_global(function, types.Function(Template))


def _operator(functions: list[Any], emitters: dict[_VectorType, Emit], result: _VectorType | None = None) -> None:
    def kind_of(*given: types.Type) -> _VectorType | None:
        vectors = {kind for kind in given if isinstance(kind, _VectorType)}
        vectors -= {_SINGLES} if _FLOATS in vectors else set()
        kind = vectors.pop() if len(vectors) == 1 else None
        return kind if kind and _DOUBLED.get(kind, kind) in emitters else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = kind_of(*signature.args)
        assert kind is not None
        pairs = zip(values, signature.args, strict=True)
        emit = emitters[_DOUBLED.get(kind, kind)]
        return emit(builder, *(_widen(context, builder, value, given, kind) for value, given in pairs))

    for function in functions:
        _declare(function, lambda *given: kind_of(*given) and (result or kind_of(*given)))
        for given in [(_VectorType,), (_VectorType,) * 2, (_VectorType, types.Number), (types.Number, _VectorType)]:
            lower_builtin(function, *given)(lower)


def _fusable(name: str) -> Emit:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"])


def _llvm(name: str) -> Emit:
    def emit(builder: Any, a: Any) -> Any:
        signature = ir.FunctionType(a.type, [a.type])
        full_name = f"llvm.{name}.v{LANES}{a.type.element.intrinsic_name}"
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, full_name), [a])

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

    Scalars are widened to the vector type `scalars`. An array and its indices arrive as one address, in their place.
    """

    def chosen(kind: Any, given: tuple[types.Type, ...]) -> Any:
        return kind if isinstance(kind, types.Type) else kind(*given)

    def define(emit: Emit) -> Emit:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs, first = list(zip(values, signature.args, strict=True)), []
            if values and isinstance(kind := signature.args[0], types.Array):
                array = context.make_array(kind)(context, builder, values[0])
                index = [context.cast(builder, *pair, types.intp) for pair in pairs[1 : kind.ndim + 1]]
                address = cgutils.get_item_pointer(context, builder, kind, array, index)
                pairs, first = pairs[kind.ndim + 1 :], [builder.bitcast(address, _LLVM[_floats_for(kind)].as_pointer())]
            wide = scalars and chosen(scalars, signature.args)
            rest = [_widen(context, builder, *pair, wide) if wide else pair[0] for pair in pairs]
            value = emit(builder, *first, *rest)
            return context.get_dummy_value() if result is types.none else value

        _declare(emit, lambda *given: chosen(result, given))
        lower_builtin(emit, types.VarArg(types.Any))(lower)
        return emit

    return define


def _is_single(vector_type: Any) -> bool:
    return vector_type in (_LLVM[_SINGLES], _LLVM[_HALF_WORDS])


@_primitive(_floats_for)
def load(builder: Any, address: Any) -> Any:
    """load(array, *index): eight neighbours along the last axis."""
    return builder.load(address, align=4 if _is_single(address.type.pointee) else 8)


@_primitive(types.none, _floats_for)
def store(builder: Any, address: Any, value: Any) -> Any:
    """store(array, *index, value)"""
    return builder.store(value, address, align=4 if _is_single(value.type) else 8)


@_primitive(_floats_for, _floats_for)
def splat(_: Any, value: Any) -> Any:
    return value


@_primitive(lambda _, array: _floats_for(array), lambda _, array: _floats_for(array))
def splat_for(_: Any, value: Any, array: Any) -> Any:
    """In the array's precision."""
    return value


@_primitive(types.boolean)
def is_single(_: Any, a: Any) -> Any:
    """A constant, so that a branch on it costs nothing."""
    return ir.IntType(1)(_is_single(a.type))


@_primitive(_WORDS, _WORDS)
def splat_word(_: Any, value: Any) -> Any:
    return value


@_primitive(_WORDS)
def lane_numbers(_: Any) -> Any:
    return ir.Constant(_LLVM[_WORDS], list(range(LANES)))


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


@_primitive(_floats_for)
def sqrt(builder: Any, a: Any) -> Any:
    return _llvm("sqrt")(builder, a)


@_primitive(lambda a: _HALF_WORDS if a == _SINGLES else _WORDS)
def as_words(builder: Any, a: Any) -> Any:
    return builder.bitcast(a, _LLVM[_HALF_WORDS if _is_single(a.type) else _WORDS])


@_primitive(_floats_for)
def as_floats(builder: Any, a: Any) -> Any:
    return builder.bitcast(a, _LLVM[_SINGLES if _is_single(a.type) else _FLOATS])


@_primitive(lambda a, *_: a.element)
def lane(builder: Any, a: Any, number: Any) -> Any:
    return builder.extract_element(a, number)


@_primitive(_floats_for, _floats_for)
def fold(builder: Any, a: Any, b: Any) -> Any:
    """The sums of neighbouring lanes, a's and then b's. Three levels of folds total eight vectors at once."""
    even, odd = (_shuffle(builder, a, b, list(range(first, 2 * LANES, 2))) for first in (0, 1))
    return builder.fadd(even, odd)


def _across(builder: Any, a: Any, join: Emit) -> Any:
    for distance in (4, 2, 1):
        a = join(builder, a, _shuffle(builder, a, a, [i ^ distance for i in range(LANES)]))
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
