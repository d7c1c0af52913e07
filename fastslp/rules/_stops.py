"""Which iteration of the perceptron is kept. Each function gives that hyperplane, and the iteration in `extras`."""

from dataclasses import replace

import numpy as np

from fastslp._core.arrays import Array, Floats, Integers
from fastslp._core.sets import Sets
from fastslp.rules._planes import Planes, keep_best, pick
from fastslp.rules._training import Training, had_setback, measure
from fastslp_kernels.base import status

FOLDS = 5
CANDIDATES = 25


def _keep(kept: Planes, better: Array, candidate: Planes, iterations: Integers) -> None:
    where = np.flatnonzero(better)
    kept.weights[where], kept.bias[where] = candidate.weights[where], candidate.bias[where]
    kept.extras["stopped_at"][where] = iterations[where]


def _nothing_yet(training: Training) -> Planes:
    kept = Planes.blank(training.sets)
    kept.bias[:] = np.nan
    return replace(kept, status=training.status.copy(), extras={"stopped_at": np.full(len(training.sets), np.nan)})


def by_oracle(training: Training) -> Planes:
    kept, least = _nothing_yet(training), np.full(len(training.sets), np.inf)
    kept.weights[:] = np.nan
    for iterations, path in training.every_iteration():
        best, error, position = keep_best(path, training.sets)
        _keep(kept, error < least, best, iterations[position])
        least = np.minimum(error, least)
    return kept


def at_margin(training: Training) -> Planes:
    kept, waiting = _nothing_yet(training), training.status == status.DONE
    for iterations, path in training.every_iteration():
        wide = training.measure(path).margin > training.rule.margin
        position, reached = wide.argmax(axis=1), waiting & wide.any(axis=1)
        _keep(kept, reached, pick(path, position), iterations[position])
        diverged = waiting & ~reached & np.isnan(path.bias[:, -1])
        kept.status[diverged] = status.DIVERGED
        waiting &= ~(reached | diverged)
        if not waiting.any():
            break
    kept.status[waiting] = status.MARGIN_NOT_REACHED
    return kept


def by_validation(training: Training, sets: Sets, noise: Floats | None) -> Planes:
    """The least squared error in stratified cross-validation. Each fold has its own transform, step and start."""
    rule, folds = training.rule, min(FOLDS, *sets.counts)
    candidates = np.unique(np.geomspace(1, rule.iterations, CANDIDATES).round().astype(np.int64))
    # Dealt out in turn, so that the folds are alike even if the rows are in some order.
    fold_of, labels = np.concatenate([np.arange(count) % folds for count in sets.counts]), sets.labels
    costs, codes = np.zeros((len(sets), candidates.size)), training.status.copy()
    for fold in range(folds):
        inside, outside = np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)
        counts, held_out = (tuple(np.bincount(labels[part]).tolist()) for part in (inside, outside))
        part = Training(rule, replace(sets, rows=sets.take(inside), counts=counts, judge=None), noise)
        path = part.to_original(part.advance(candidates))
        costs += measure(rule, sets.take(outside), held_out, training.goals[:, outside], path).cost
        codes = np.maximum(codes, part.status)
    path = training.advance(candidates)
    # A step that is stable in every fold can be unstable on all the rows, and throw that run far off.
    is_unsound = had_setback(training.cost(training.measure(path))) | np.isnan(costs + path.bias)
    best = np.where(is_unsound, np.inf, costs).argmin(axis=1)
    return replace(pick(path, best), status=codes, extras={"stopped_at": candidates[best].astype(float)})
