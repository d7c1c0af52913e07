"""Networks of logistic units with at most one hidden layer: outputs, squared error and its gradient.

Rows lie along the vectors, in tiles of 32: an array of tiles is [tile, value, TILE]. A tile's four vectors are four
independent chains of arithmetic, and its activations stay in the cache from the forward pass to the backward one.
The weights are one padded vector: the hidden units and then the outputs, each as its inputs' weights and then its bias.
"""

from typing import NamedTuple

from .algebra import clear_matrix
from .compiling import helper, inlined, kernel
from .elementary import exp
from .layout import LANES, Floats, Integers
from .vector import Vector, fold, load, minimum, splat, store, total, where

TILE = 4 * LANES
_STEEPEST = 100.0  # A unit's output stays above exp(-100), so that products of a few are never subnormal, and slow.

Four = tuple[Vector, Vector, Vector, Vector]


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


@helper
def _layer(weights: Floats, at: int, below: Floats, out: Floats) -> None:
    """The units whose weights start at `at`."""
    fan = len(below)
    for unit in range(len(out)):
        bias = splat(weights[at + fan])
        sums = bias, bias, bias, bias
        for i in range(fan):
            sums = _add_multiple(sums, weights[at + i], below, i)
        store(out, unit, 0, sums[0])
        store(out, unit, LANES, sums[1])
        store(out, unit, 2 * LANES, sums[2])
        store(out, unit, 3 * LANES, sums[3])
        at += fan + 1
    for unit in range(len(out)):
        for j in range(0, TILE, LANES):
            store(out, unit, j, 1.0 / (exp(minimum(_STEEPEST, -load(out, unit, j))) + 1.0))


@inlined
def _forward(weights: Floats, inputs: Floats, work: Work) -> None:
    if len(work.hidden):
        _layer(weights, 0, inputs, work.hidden)
        _layer(weights, len(work.hidden) * (len(inputs) + 1), work.hidden, work.outputs)
    else:
        _layer(weights, 0, inputs, work.outputs)


@helper
def _add_gradient(deltas: Floats, below: Floats, at: int, sums: Floats) -> None:
    fan = len(below)
    for unit in range(len(deltas)):
        a, b, c, d = _four(deltas, unit)
        for i in range(fan):
            e, f, g, h = _four(below, i)
            store(sums, at + i, 0, load(sums, at + i, 0) + a * e + b * f + c * g + d * h)
        store(sums, at + fan, 0, load(sums, at + fan, 0) + ((a + b) + (c + d)))
        at += fan + 1


@inlined
def _times_slope(tile: Floats, unit: int, j: int, factor: Vector) -> None:
    value = load(tile, unit, j)
    store(tile, unit, j, (value - value * value) * factor)


@inlined
def _backward(weights: Floats, inputs: Floats, work: Work) -> None:
    """From the outputs' deltas. The hidden units' deltas take the place of their activations."""
    hidden, deltas, sums = work
    if not len(hidden):
        _add_gradient(deltas, inputs, 0, sums)
        return
    at = len(hidden) * (len(inputs) + 1)
    _add_gradient(deltas, hidden, at, sums)
    for unit in range(len(hidden)):
        zero = splat(0.0)
        back = zero, zero, zero, zero
        for k in range(len(deltas)):
            back = _add_multiple(back, weights[at + k * (len(hidden) + 1) + unit], deltas, k)
        _times_slope(hidden, unit, 0, back[0])
        _times_slope(hidden, unit, LANES, back[1])
        _times_slope(hidden, unit, 2 * LANES, back[2])
        _times_slope(hidden, unit, 3 * LANES, back[3])
    _add_gradient(hidden, inputs, 0, sums)


@inlined
def _four_totals(sums: Floats, i: int) -> Vector:
    return fold(fold(load(sums, i, 0), load(sums, i + 1, 0)), fold(load(sums, i + 2, 0), load(sums, i + 3, 0)))


@helper
def mean_squared_error(weights: Floats, tiles: Tiles, work: Work, gradient: Floats) -> float:
    """Over rows, by their shares, and over outputs. Its gradient too, unless `gradient` is empty."""
    outputs, squares = work.outputs, splat(0.0)
    if gradient.size:
        clear_matrix(work.sums)
    for tile in range(len(tiles.inputs)):
        _forward(weights, tiles.inputs[tile], work)
        for k in range(len(outputs)):
            for j in range(0, TILE, LANES):
                residual = load(outputs, k, j) - load(tiles.targets, tile, k, j)
                weighted = residual * load(tiles.shares, tile, j)
                squares += weighted * residual
                _times_slope(outputs, k, j, weighted)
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
def respond(weights: Floats, inputs: Floats, codes: Floats, work: Work, distances: Floats, nearest: Floats) -> None:
    """The outputs' mean squared distance from each class's code, [class, padded row], and the nearest class."""
    for tile in range(len(inputs)):
        _forward(weights, inputs[tile], work)
        for j in range(0, TILE, LANES):
            least, winner = splat(2.0), splat(0.0)
            for label in range(len(codes)):
                squares = splat(0.0)
                for k in range(codes.shape[1]):
                    residual = load(work.outputs, k, j) - codes[label, k]
                    squares += residual * residual
                squares = squares * (1 / codes.shape[1])
                store(distances, label, tile * TILE + j, squares)
                least, winner = minimum(squares, least), where(squares < least, label, winner)
            store(nearest, tile * TILE + j, winner)


@kernel
def output_values(weights: Floats, inputs: Floats, work: Work, out: Floats) -> None:
    """[padded row, output]"""
    for tile in range(len(inputs)):
        _forward(weights, inputs[tile], work)
        for i in range(TILE):
            for k in range(out.shape[1]):
                out[tile * TILE + i, k] = work.outputs[k, i]
