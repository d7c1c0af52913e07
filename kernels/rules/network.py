"""Networks of logistic units with at most one hidden layer: outputs, squared error and its gradient.

Rows lie along the vectors, in tiles of 32: an array of tiles is [tile, value, TILE]. A tile's four vectors are four
independent chains of arithmetic, and its activations stay in the cache from the forward pass to the backward one.
The weights are one padded vector: the hidden units and then the outputs, each as its inputs' weights and then its bias.
"""

import math
from typing import NamedTuple

from ..base.compiling import helper, inlined, kernel
from ..base.elementary import rounded
from ..base.layout import LANES, Floats, Integers
from ..base.vector import (
    Vector,
    as_floats,
    as_words,
    fold,
    is_single,
    load,
    maximum,
    minimum,
    splat,
    splat_for,
    store,
    total,
)
from ..linalg.algebra import Four, clear_matrix

TILE = 4 * LANES
_STEEPEST = 150.0  # A unit's output stays above 2^-150, so that products of a few are never subnormal, and slow.
_SINGLE_STEEPEST = 24.0
_TO_POWER = -1 / math.log(2)
# Pade's approximant of degree 5 is 2^r = P(r) / P(-r). These are P's coefficients, with the last, 1, left out.
_PADE = tuple(c * math.log(2) ** (k - 5) for k, c in enumerate((30240, 15120, 3360, 420, 30)))
_SINGLE_PADE = tuple(c * math.log(2) ** (k - 3) for k, c in enumerate((120, 60, 12)))


class Tiles(NamedTuple):
    inputs: Floats  # [tile, p, TILE]
    targets: Floats  # [tile, output, TILE]
    shares: Floats  # [tile, TILE]: each row's weight in the mean squared error, and zero past the last row.


class Work(NamedTuple):
    hidden: Floats  # [hidden unit, TILE]
    outputs: Floats  # [output, TILE]
    sums: Floats  # [padded weights, LANES]


@inlined
def _four(tile: Floats, i: int) -> Four:
    return load(tile, i, 0), load(tile, i, LANES), load(tile, i, 2 * LANES), load(tile, i, 3 * LANES)


@inlined
def _add_multiple(sums: Four, factor: float, tile: Floats, i: int) -> Four:
    a, b, c, d = _four(tile, i)
    return sums[0] + a * factor, sums[1] + b * factor, sums[2] + c * factor, sums[3] + d * factor


@inlined
def _logistic(t: Vector) -> Vector:
    """1 / (1 + 2^t). The power is a ratio of polynomials, so the one division serves twice."""
    steepest = _SINGLE_STEEPEST if is_single(t) else _STEEPEST
    t = maximum(minimum(t, steepest), -steepest)
    whole, exponent = rounded(t)
    r = t - whole
    square, c, s = r * r, _PADE, _SINGLE_PADE
    if is_single(t):
        even, odd = square * s[2] + s[0], (square + s[1]) * r
    else:
        even, odd = (square * c[4] + c[2]) * square + c[0], ((square + c[3]) * square + c[1]) * r
    below = even - odd
    return below / (below + as_floats(as_words(even + odd) + exponent))


@inlined
def _layer(weights: Floats, at: int, below: Floats, out: Floats) -> None:
    """The units whose weights start at `at`."""
    fan = len(below)
    for unit in range(len(out)):
        own = weights[at + unit * (fan + 1) :]
        bias = splat_for(own[fan] * _TO_POWER, out)
        sums = bias, bias, bias, bias
        for i in range(fan):
            sums = _add_multiple(sums, own[i] * _TO_POWER, below, i)
        store(out, unit, 0, _logistic(sums[0]))
        store(out, unit, LANES, _logistic(sums[1]))
        store(out, unit, 2 * LANES, _logistic(sums[2]))
        store(out, unit, 3 * LANES, _logistic(sums[3]))


@inlined
def _forward(weights: Floats, inputs: Floats, work: Work) -> None:
    if len(work.hidden):
        _layer(weights, 0, inputs, work.hidden)
        _layer(weights, len(work.hidden) * (len(inputs) + 1), work.hidden, work.outputs)
    else:
        _layer(weights, 0, inputs, work.outputs)


@inlined
def _times_slope(factors: Four, tile: Floats, unit: int) -> Four:
    a, b, c, d = _four(tile, unit)
    return (a - a * a) * factors[0], (b - b * b) * factors[1], (c - c * c) * factors[2], (d - d * d) * factors[3]


@inlined
def _add_gradient(deltas: Four, below: Floats, at: int, sums: Floats) -> None:
    """Of the one unit whose weights start at `at`."""
    a, b, c, d = deltas
    for i in range(len(below)):
        e, f, g, h = _four(below, i)
        store(sums, at + i, 0, load(sums, at + i, 0) + a * e + b * f + c * g + d * h)
    store(sums, at + len(below), 0, load(sums, at + len(below), 0) + ((a + b) + (c + d)))


@inlined
def _backward(weights: Floats, inputs: Floats, work: Work) -> None:
    """From the outputs' deltas, which have taken the outputs' place."""
    hidden, deltas, sums = work
    at, below = len(hidden) * (len(inputs) + 1), hidden if len(hidden) else inputs
    for k in range(len(deltas)):
        _add_gradient(_four(deltas, k), below, at + k * (len(below) + 1), sums)
    outgoing = weights[at:]
    for unit in range(len(hidden)):
        (a, b, c, d), weight = _four(deltas, 0), outgoing[unit]
        back = a * weight, b * weight, c * weight, d * weight
        for k in range(1, len(deltas)):
            back = _add_multiple(back, outgoing[k * (len(hidden) + 1) + unit], deltas, k)
        _add_gradient(_times_slope(back, hidden, unit), inputs, unit * (len(inputs) + 1), sums)


@inlined
def _four_totals(sums: Floats, i: int) -> Vector:
    return fold(fold(load(sums, i, 0), load(sums, i + 1, 0)), fold(load(sums, i + 2, 0), load(sums, i + 3, 0)))


@helper
def mean_squared_error(weights: Floats, tiles: Tiles, work: Work, gradient: Floats) -> float:
    """Over rows, by their shares, and over outputs. Its gradient too, unless `gradient` is empty."""
    outputs, squares = work.outputs, splat_for(0.0, work.outputs)
    if gradient.size:
        clear_matrix(work.sums)
    for tile in range(len(tiles.inputs)):
        _forward(weights, tiles.inputs[tile], work)
        for k in range(len(outputs)):
            for j in range(0, TILE, LANES):
                value = load(outputs, k, j)
                residual = value - load(tiles.targets, tile, k, j)
                weighted = residual * load(tiles.shares, tile, j)
                squares += weighted * residual
                store(outputs, k, j, (value - value * value) * weighted)
        if gradient.size:
            _backward(weights, tiles.inputs[tile], work)
    for i in range(0, gradient.size, LANES):
        store(gradient, i, fold(_four_totals(work.sums, i), _four_totals(work.sums, i + 4)) * (2 / len(outputs)))
    return total(squares) / len(outputs)  # type: ignore[no-any-return]


@kernel
def fill_tiles(rows: Floats, chosen: Integers, mean: Floats, scale: Floats, out: Floats) -> None:
    """The `chosen` rows, less `mean` and times `scale`."""
    for i in range(chosen.size):
        for j in range(mean.size):
            out[i // TILE, j, i % TILE] = (rows[chosen[i], j] - mean[j]) * scale[j]


@kernel
def respond(weights: Floats, inputs: Floats, codes: Floats, work: Work, distances: Floats) -> None:
    """The outputs' mean squared distance from each class's code, [class, padded row]."""
    for tile in range(len(inputs)):
        _forward(weights, inputs[tile], work)
        for j in range(0, TILE, LANES):
            for label in range(len(codes)):
                squares = splat(0.0)
                for k in range(codes.shape[1]):
                    residual = load(work.outputs, k, j) - codes[label, k]
                    squares += residual * residual
                squares = squares * (1 / codes.shape[1])
                store(distances, label, tile * TILE + j, squares)
