"""Orthonormal bases, built a vector at a time by Gram and Schmidt's method."""

from .algebra import add_combination, add_scaled, clear, dot, project
from .compiling import helper
from .layout import LANES, Floats
from .vector import load, splat, store, total

NEGLIGIBLE = 2.0**-44  # What is left of a dependent vector, in units of each column's own spread, is less than this.


@helper
def rescale(factor: float, v: Floats, out: Floats) -> None:
    for j in range(0, out.size, LANES):
        store(out, j, load(v, j) * factor)


@helper
def squared_length(v: Floats, units: Floats) -> float:
    """Of v * units."""
    sums = splat(0.0)
    for j in range(0, v.size, LANES):
        value = load(v, j) * load(units, j)
        sums += value * value
    return total(sums)  # type: ignore[no-any-return]


@helper
def orthogonalise(basis: Floats, v: Floats, coordinates: Floats, work: Floats) -> float:
    """Takes from v its part in the span of `basis`, whose coordinates it stores, and returns v'v.

    It repeats while v still shrinks, so that rounding in large columns does not drown what is left in small ones.
    """
    clear(coordinates)
    length = dot(v, v)
    for _ in range(12):
        project(basis, v, work)
        for j in range(0, len(basis), LANES):
            part = load(work, j)
            store(coordinates, j, load(coordinates, j) + part)
            store(work, j, -part)
        add_combination(basis, work, v)
        before, length = length, dot(v, v)
        if length >= 0.1 * before:
            break
    return length


@helper
def solve_upper(columns: Floats, order: int, right: Floats, out: Floats) -> None:
    """Solves R out = right, where columns[k] is column k of the upper triangular R."""
    for j in range(0, order, LANES):
        store(out, j, load(right, j))
    for k in range(order - 1, -1, -1):
        value = out[k] / columns[k, k]
        for j in range(0, k & -LANES, LANES):
            store(out, j, load(out, j) - load(columns, k, j) * value)
        for j in range(k & -LANES, k):
            out[j] -= columns[k, j] * value
        out[k] = value


@helper
def add_least_solution(basis: Floats, columns: Floats, right: Floats, out: Floats) -> None:
    """out += the shortest w with (columns[k]' basis) w = right[k] for each k. `right` is used up."""
    for k in range(len(basis)):
        value = right[k]
        for j in range(k):
            value -= columns[k, j] * right[j]
        right[k] = value / columns[k, k]
        add_scaled(right[k], basis[k], out)
