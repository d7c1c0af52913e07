"""Learning sets from a Gaussian model or a table."""

from typing import NamedTuple

from ..base.compiling import helper, inlined, kernel
from ..base.layout import LANES, Floats, Integers
from ..base.philox import BATCH, fill_normal, fill_uniform
from ..base.vector import load, store
from ..linalg.algebra import add_product

RUN = 32  # Rows correlated at a time.
_DRAWN = 2048  # About so many numbers are drawn at a time, in whole batches of rows.


class Recipe(NamedTuple):
    """For `fetch`: the arguments of `draw_diagonal`, and then of `correlate`. A diagonal model has no roots."""

    key: int
    first: int
    origin: Integers
    offsets: Floats
    scales: Floats
    p: int
    room: Floats
    means: Floats
    roots: Floats
    work: Floats


@helper
def _draw(key: int, replicate: int, origin: Integers, means: Floats, scales: Floats, p: int, out: Floats) -> None:
    """A run's z is drawn where its rows will be, so that the wait for memory passes during the arithmetic."""
    width = means.shape[1]
    step = max(1, _DRAWN // (BATCH * width)) * BATCH
    for start in range(0, origin.size, step):
        count, run = min(step, origin.size - start), out[start * width :]
        fill_normal(run[: (count * p + BATCH - 1) & -BATCH], key, replicate, 0, start * p)
        store(run, count * p, 0.0)  # The last row's padding is made from these.
        i, j = count - 1, width - LANES
        while i >= 0:  # From the end, and in one loop, as a row is too short to pay for its own.
            k = origin[start + i]
            store(run, i * width + j, load(run, i * p + j) * load(scales, k, j) + load(means, k, j))
            i, j = (i, j - LANES) if j else (i - 1, width - LANES)


@kernel
def draw_diagonal(key: int, first: int, origins: Integers, means: Floats, scales: Floats, p: int, out: Floats) -> None:
    """Row i of replicate r is means[k] + scales[k] z, for k = origins[r, i]. A single row of `origins` serves all.

    `out` is [replicate, n, padded p] made flat, and has BATCH numbers to spare.
    """
    size = origins.shape[1] * means.shape[1]
    for r in range((out.size - BATCH) // size):
        _draw(key, first + r, origins[r % len(origins)], means, scales, p, out[r * size :])


@helper
def _correlate(origin: Integers, means: Floats, roots: Floats, work: Floats, rows: Floats) -> None:
    start = 0
    while start < len(rows):
        k, stop = origin[start], start
        while stop < min(len(rows), start + RUN) and origin[stop] == k:
            for j in range(0, rows.shape[1], LANES):
                store(work, stop - start, j, load(rows, stop, j))
                store(rows, stop, j, load(means, k, j))
            stop += 1
        add_product(work[: stop - start], roots[k % len(roots)], rows[start:stop], False)
        start = stop


@kernel
def correlate(origins: Integers, means: Floats, roots: Floats, work: Floats, rows: Floats) -> None:
    """Replaces each row z with means[k] + z roots[k]. One root may serve all classes. `work` is room for RUN rows."""
    for r in range(len(rows)):
        _correlate(origins[r % len(origins)], means, roots, work, rows[r])


@inlined
def fetch(rows: Floats, recipe: Recipe | None, r: int) -> int:
    """Where set r is in `rows`. With a recipe, `rows` is its room, and the set is drawn there now, into the cache."""
    if recipe is None:
        return r
    key, first, origin, offsets, scales, p, room, means, roots, work = recipe
    _draw(key, first + r, origin, offsets, scales, p, room)
    if len(roots):
        _correlate(origin, means, roots, work, rows[0])
    return 0


@kernel
def choose_rows(
    key: int, first: int, labels: Integers, members: Integers, bounds: Integers, chance: Floats, out: Integers
) -> None:
    """Row numbers without replacement. Class k has the rows members[bounds[k]:bounds[k + 1]]."""
    n = labels.size
    for r in range(len(out)):
        fill_uniform(chance, key, first + r, 0, 0)
        place = 0
        # Fisher and Yates's shuffle, stopped early.
        for i in range(n):
            place = bounds[labels[i]] if i == 0 or labels[i] != labels[i - 1] else place + 1
            left = bounds[labels[i] + 1] - place
            other = place + min(int(chance[i] * left), left - 1)
            out[r, i], members[other] = members[other], members[place]
            chance[i] = other
        # Undone, so that a replicate does not depend on those before it.
        for i in range(n - 1, -1, -1):
            members[int(chance[i])] = out[r, i]
