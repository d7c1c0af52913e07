"""Coordinates in the span of a set's rows, measured from its first row."""

import math

from ..base.compiling import kernel
from ..base.layout import Floats
from .algebra import add_scaled, copy, dot, project, rescale
from .orthogonal import remove_span


@kernel
def extend_basis(rows: Floats, start: int, stop: int, work: Floats, bases: Floats) -> None:
    """Axes `start` to `stop` of each set's n - 1. A row that adds nothing gives zero. `work` holds padded n numbers."""
    for r in range(len(rows)):
        for i in range(start, stop):
            axis = bases[r, i]
            copy(rows[r, i + 1], axis)
            add_scaled(-1.0, rows[r, 0], axis)
            whole = dot(axis, axis)
            for _ in range(2):
                remove_span(bases[r, :i], axis, work)
            left = dot(axis, axis)
            rescale(1 / math.sqrt(left) if left > 1e-24 * whole else 0.0, axis, axis)


@kernel
def coordinates(rows: Floats, origins: Floats, bases: Floats, moved: Floats, out: Floats) -> None:
    """Along each axis, and then the distance from the span. One set of rows may serve all replicates."""
    for r in range(len(bases)):
        for i in range(rows.shape[1]):
            copy(rows[r % len(rows), i], moved)
            add_scaled(-1.0, origins[r], moved)
            project(bases[r], moved, out[r, i])
            out[r, i, bases.shape[1]] = math.sqrt(max(dot(moved, moved) - dot(out[r, i], out[r, i]), 0.0))
