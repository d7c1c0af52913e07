"""Learning sets from a Gaussian model or a table."""

from ..base.compiling import kernel
from ..base.layout import LANES, Floats, Integers
from ..base.philox import BATCH, fill_normal, fill_uniform
from ..base.vector import load, store
from ..linalg.algebra import add_product, copy

RUN = 32  # Rows correlated at a time.
_DRAWN = 2048  # About so many numbers are drawn at a time, in whole batches of rows.


@kernel
def draw_diagonal(key: int, first: int, origins: Integers, means: Floats, scales: Floats, p: int, out: Floats) -> None:
    """Row i of replicate r is means[k] + scales[k] z, for k = origins[r, i]. A single row of `origins` serves all.

    `out` is [replicate, n, padded p] made flat, and has BATCH numbers to spare. A run's z is drawn where its rows will
    be, so that the wait for memory passes during the arithmetic, and is then spread out from the end.
    """
    n, width = origins.shape[1], means.shape[1]
    step = max(1, _DRAWN // (BATCH * width)) * BATCH
    for r in range((out.size - BATCH) // (n * width)):
        origin = origins[r % len(origins)]
        for start in range(0, n, step):
            count, run = min(step, n - start), out[(r * n + start) * width :]
            fill_normal(run[: (count * p + BATCH - 1) & -BATCH], key, first + r, 0, start * p)
            store(run, count * p, 0.0)  # The last row's padding is made from these.
            i, j = count - 1, width - LANES
            while i >= 0:  # One loop, as a row is too short to pay for its own.
                k = origin[start + i]
                store(run, i * width + j, load(run, i * p + j) * load(scales, k, j) + load(means, k, j))
                i, j = (i, j - LANES) if j else (i - 1, width - LANES)


@kernel
def correlate(origins: Integers, means: Floats, roots: Floats, work: Floats, rows: Floats) -> None:
    """Replaces each row z with means[k] + z roots[k]. One root may serve all classes. `work` is room for RUN rows."""
    replicates, n, _ = rows.shape
    for r in range(replicates):
        origin, one_set = origins[r % len(origins)], rows[r]
        start = 0
        while start < n:
            k, stop = origin[start], start
            while stop < min(n, start + RUN) and origin[stop] == k:
                copy(one_set[stop], work[stop - start])
                copy(means[k], one_set[stop])
                stop += 1
            add_product(work[: stop - start], roots[k % len(roots)], one_set[start:stop], False)
            start = stop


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
