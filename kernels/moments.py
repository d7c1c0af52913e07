"""Means and spreads of learning sets. `rows` is [replicate, n, padded p], with the first class in rows[:, :split]."""

from .algebra import cross_products, dot
from .compiling import helper, inlined, kernel
from .layout import LANES, Floats
from .vector import Vector, load, splat, sqrt, store, where


@inlined
def _mean_from(origin: Vector, rows: Floats, j: int, start: int, stop: int) -> Vector:
    # Taken from a row of the set, so that a constant column leaves exactly zero.
    sums = splat(0.0)
    for i in range(start, stop):
        sums += load(rows, i, j) - origin
    return sums / (stop - start)


@kernel
def class_means(rows: Floats, split: int, difference: Floats, midpoint: Floats) -> None:
    """The second class's mean less the first's, and the point halfway between them."""
    replicates, n, width = rows.shape
    for r in range(replicates):
        for j in range(0, width, LANES):
            origin = load(rows, r, 0, j)
            first, second = _mean_from(origin, rows[r], j, 0, split), _mean_from(origin, rows[r], j, split, n)
            # What is left of equal means after rounding is no direction.
            rounding = (abs(origin) + abs(first) + abs(second)) * 2.0**-51
            store(difference, r, j, where(abs(second - first) > rounding, second - first, 0.0))
            store(midpoint, r, j, origin + (first + second) * 0.5)


@helper
def subtract_mean(rows: Floats, start: int, stop: int, out: Floats) -> None:
    """Centres rows[start:stop] of one set into the same rows of `out`."""
    for j in range(0, rows.shape[1], LANES):
        origin = load(rows, start, j)
        mean = _mean_from(origin, rows, j, start, stop)
        for i in range(start, stop):
            store(out, i, j, load(rows, i, j) - origin - mean)


@helper
def subtract_class_means(rows: Floats, split: int, out: Floats) -> None:
    subtract_mean(rows, 0, split, out)
    subtract_mean(rows, split, len(rows), out)


@kernel
def scatter(rows: Floats, split: int, p: int, centred: Floats, out: Floats) -> None:
    """The pooled sums of squares and products, (n - 2) S, as [replicate, padded p, padded p]."""
    for r in range(len(rows)):
        subtract_class_means(rows[r], split, centred)
        cross_products(centred, p, out[r])


@kernel
def standardise(rows: Floats, rescale: bool, mean: Floats, scale: Floats, out: Floats) -> None:
    """out = (rows - mean) * scale. With `rescale` each column gets variance 1 (divisor n), unless it is constant."""
    replicates, n, width = rows.shape
    for r in range(replicates):
        for j in range(0, width, LANES):
            origin = load(rows, r, 0, j)
            shift = _mean_from(origin, rows[r], j, 0, n)
            factor = splat(1.0)
            if rescale:
                squares = splat(0.0)
                for i in range(n):
                    value = load(rows, r, i, j) - origin - shift
                    squares += value * value
                factor = where(squares > 0.0, sqrt(n / squares), 1.0)
            for i in range(n):
                store(out, r, i, j, (load(rows, r, i, j) - origin - shift) * factor)
            store(mean, r, j, origin + shift)
            store(scale, r, j, factor)


@kernel
def dots(weights: Floats, points: Floats, out: Floats) -> None:
    """out[r, c] = weights[r, c] . points[r]"""
    for r in range(len(weights)):
        for c in range(weights.shape[1]):
            out[r, c] = dot(weights[r, c], points[r])
