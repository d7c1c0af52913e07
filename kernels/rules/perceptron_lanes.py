"""The Gram form of the perceptron for small sets, with a replicate in each lane.

One small set leaves the core waiting on each step's chain of latencies. Eight together do not. In `State`, the first
axis of `matrix`, `unknowns` and `scores` counts groups of eight replicates, and each of their numbers is a vector.
"""

import math

from ..base.compiling import helper, kernel
from ..base.layout import LANES, Floats, Integers
from ..base.vector import load, store
from ..linalg.symmetric import apply_tile
from .perceptron import GRAM, HALF_LOG_STEP, Settings, State, finish_reading, read_weights
from .unit import fill_updates


@helper
def _add_symmetric(tiles: Floats, v: Floats, out: Floats) -> None:
    """out += matrix v. For each four rows, `tiles` has their entries in every column up to the last of them."""
    t = 0
    for i in range(0, out.size, 4 * LANES):
        sums = load(out, i), load(out, i + LANES), load(out, i + 2 * LANES), load(out, i + 3 * LANES)
        factors = load(v, i), load(v, i + LANES), load(v, i + 2 * LANES), load(v, i + 3 * LANES)
        for j in range(0, i, LANES):
            sums, mirrored = apply_tile(tiles, t, load(v, j), sums, factors, load(out, j))
            store(out, j, mirrored)
            t += 1
        for k in range(4):
            sums = apply_tile(tiles, t + k, factors[k], sums, factors, factors[k])[0]
        t += 4
        for k in range(4):
            store(out, i + k * LANES, sums[k])


@kernel
def train(
    settings: Settings,
    goals: Floats,
    rows: Floats,
    start: Floats,
    p: int,
    state: State,
    steps: Integers,
    column: int,
    work: Floats,
    weights: Floats,
    bias: Floats,
) -> None:
    """As `perceptron.train`, for a bounded unit with no guard and no decay."""
    n, updates = rows.shape[1], work[0]
    own = work[2, : (n + LANES - 1) & -LANES]
    for group in range(len(state.matrix)):
        tiles, unknowns, scores = state.matrix[group], state.unknowns[group], state.scores[group]
        half_log_step = state.progress[group, HALF_LOG_STEP]
        for k in range(steps.size):
            for _ in range(steps[k]):
                fill_updates(scores, goals, settings.gain, half_log_step, math.exp(min(half_log_step, 700.0)), work)
                for i in range(0, scores.size, LANES):
                    store(unknowns, i, load(unknowns, i) + load(updates, i))
                _add_symmetric(tiles, updates, scores)
                half_log_step += settings.half_log_growth
            for r in range(group * LANES, min((group + 1) * LANES, len(rows))):
                for i in range(n):
                    own[i] = unknowns[i * LANES + r - group * LANES]
                out = weights[r, column + k]
                threshold = read_weights(GRAM, rows[r], state.rate[r], own, start[r], p, out)
                bias[r, column + k] = finish_reading(True, threshold, p, out)
        state.progress[group, HALF_LOG_STEP] = half_log_step
