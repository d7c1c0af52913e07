"""Batch gradient descent of the single-layer perceptron, one replicate at a time, in whichever form is cheaper.

COLUMNS: `matrix` is X', and `unknowns` holds the weights and then the bias.
GRAM: `matrix` is rate * XX' + 1, and `unknowns` holds c, with w = start + rate X'c and bias = start + sum(c).
"""

import math
from typing import NamedTuple

from ..base.compiling import helper, inlined, kernel
from ..base.layout import Floats, Integers
from ..base.vector import is_single, load, load_register, register_lanes, splat_for, store, total
from ..linalg.algebra import add_combination, clear, copy, dot
from .perceptron_tiles import add_symmetric, sweep_columns
from .unit import cost, fill_updates, root_of_step

COLUMNS, GRAM = range(2)
HALF_LOG_STEP, COST, FIRST_COST = range(3)  # The columns of `progress`.
_HALF_LOG_TWO = math.log(2) / 2


class Settings(NamedTuple):
    form: int
    gain: float
    half_log_growth: float
    decay: float  # COLUMNS only.
    guard: bool


class State(NamedTuple):
    """Each array has a first axis of replicates. Training goes on from here in the next call."""

    matrix: Floats
    rate: Floats  # The weights' step over the bias's.
    unknowns: Floats
    scores: Floats
    progress: Floats


@helper
def _total_cost(settings: Settings, goals: Floats, scores: Floats, unknowns: Floats, p: int) -> float:
    squares = 0.0
    for j in range(p if settings.decay != 0 else 0):
        squares += unknowns[j] * unknowns[j]
    return cost(scores, goals, settings.gain) + settings.decay * squares / 2


@inlined
def _sum(values: Floats) -> float:
    sums = splat_for(0.0, load_register(values, 0))
    for i in range(0, values.size, register_lanes(values)):
        sums += load_register(values, i)
    return float(total(sums))


@inlined
def accumulate(updates: Floats, unknowns: Floats) -> None:
    for i in range(0, unknowns.size, register_lanes(unknowns)):
        store(unknowns, i, load_register(unknowns, i) + load_register(updates, i))


@inlined
def _step_columns(
    matrix: Floats, p: int, shrink: float, rate: float, updates: Floats, unknowns: Floats, scores: Floats
) -> None:
    bias = unknowns[p] + _sum(updates)
    for i in range(0, scores.size, register_lanes(scores)):
        store(scores, i, splat_for(bias, load_register(scores, 0)))
    sweep_columns(matrix, p, updates, shrink, rate, unknowns, scores)
    unknowns[p] = bias


@helper
def _descend(settings: Settings, goals: Floats, state: State, r: int, p: int, steps: int, work: Floats) -> None:
    matrix, unknowns, scores, progress = state.matrix[r], state.unknowns[r], state.scores[r], state.progress[r]
    updates, old_unknowns, old_scores = work[0, : scores.size], work[2, : unknowns.size], work[3, : scores.size]
    half_log_step, rate = progress[HALF_LOG_STEP], state.rate[r]
    root = root_of_step(half_log_step)
    for _ in range(steps):
        if settings.guard:
            copy(unknowns, old_unknowns)
            copy(scores, old_scores)
        fill_updates(scores, goals, settings.gain, half_log_step, root, work)
        if settings.form == COLUMNS:
            shrink = 1 - settings.decay * rate * root * root
            _step_columns(matrix, p, shrink, rate, updates, unknowns, scores)
        else:
            accumulate(updates, unknowns)
            add_symmetric(matrix, updates, scores)
        half_log_step += settings.half_log_growth
        if settings.guard:
            now = _total_cost(settings, goals, scores, unknowns, p)
            if now <= progress[COST]:
                progress[COST] = now
            else:
                copy(old_unknowns, unknowns)
                copy(old_scores, scores)
                half_log_step -= _HALF_LOG_TWO + settings.half_log_growth
        if settings.guard or settings.half_log_growth != 0:
            root = root_of_step(half_log_step)
    progress[HALF_LOG_STEP] = half_log_step


@helper
def read_weights(form: int, rows: Floats, rate: float, unknowns: Floats, start: Floats, p: int, out: Floats) -> float:
    """Returns the bias. `start` holds the starting weights and then their bias."""
    clear(out)
    if form == COLUMNS:
        for j in range(p):
            out[j] = unknowns[j]
        return unknowns[p]  # type: ignore[no-any-return]
    add_combination(rows, unknowns, out)
    for j in range(p):
        out[j] = out[j] * rate + start[j]
    return float(start[p]) + _sum(unknowns)


@inlined
def finish_reading(stable: bool, bias: float, p: int, weights: Floats) -> float:
    """Returns the bias. It and the weights become NaN if the run has diverged."""
    if stable and dot(weights, weights) + bias * bias < math.inf:
        return bias
    for j in range(p):
        weights[j] = math.nan
    return math.nan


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
    """Takes steps[0] steps, records weights[:, column], takes steps[1], and so on. A diverged run records NaN.

    `work` has four rows, each as long as the scores and the unknowns.
    """
    for r in range(len(rows)):
        unknowns, scores, progress = state.unknowns[r], state.scores[r], state.progress[r]
        if math.isnan(progress[FIRST_COST]):
            progress[COST] = progress[FIRST_COST] = _total_cost(settings, goals, scores, unknowns, p)
        for k in range(steps.size):
            _descend(settings, goals, state, r, p, steps[k], work)
            out = weights[r, column + k]
            threshold = read_weights(settings.form, rows[r], state.rate[r], unknowns, start[r], p, out)
            # A linear unit's cost passes its first value only if the step is unstable.
            most = progress[FIRST_COST] * (1 + (1e-4 if is_single(load(scores, 0)) else 1e-9))
            stable = settings.gain > 0 or _total_cost(settings, goals, scores, unknowns, p) <= most
            bias[r, column + k] = finish_reading(stable, threshold, p, out)
