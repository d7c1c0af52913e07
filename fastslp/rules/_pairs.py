"""More than two classes: a hyperplane for each pair, and a vote."""

import itertools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fastslp._core.arrays import Floats, Integers
from fastslp._core.sets import Judge, Sets
from fastslp.rules._planes import Planes
from fastslp.rules._rule import Rule
from fastslp_kernels.base import layout, status
from fastslp_kernels.data import scoring


def fit_pairs(rule: Rule, sets: Sets, judge_of: Callable[[tuple[int, int]], Judge] | None = None) -> Planes:
    """Planes with an axis of pairs after that of hyperplanes. If any pair has no fit, the replicate has none."""
    if len(sets.counts) == 2:
        planes = rule._fit(sets)
        return replace(planes, weights=planes.weights[:, :, None], bias=planes.bias[:, :, None])
    fits = []
    for number, (a, b) in enumerate(itertools.combinations(range(len(sets.counts)), 2)):
        rows = sets.take(np.flatnonzero(np.isin(sets.labels, (a, b))))
        counts, judge = (sets.counts[a], sets.counts[b]), judge_of((a, b)) if judge_of else None
        fits.append(rule._fit(replace(sets, rows=rows, counts=counts, substream=number, judge=judge)))
    weights = np.ascontiguousarray(np.stack(np.broadcast_arrays(*(fit.weights for fit in fits)), axis=2))
    bias = np.ascontiguousarray(np.stack(np.broadcast_arrays(*(fit.bias for fit in fits)), axis=2))
    codes = np.max([fit.status for fit in fits], axis=0)
    weights[codes != status.DONE] = bias[codes != status.DONE] = np.nan
    extras = {name: np.mean([fit.extras.get(name, np.nan * codes) for fit in fits], axis=0) for name in rule._extras}
    return Planes(weights, bias, codes, extras)


def vote(weights: Floats, bias: Floats, columns: Floats, rows: int, classes: int) -> Integers:
    """The class of each row, [set, row], by the hyperplanes weights[set, pair]. `columns` is the table transposed."""
    codes = np.empty((len(weights), rows), np.int64)
    scoring.vote(weights, bias, columns, layout.empty(bias.shape[1], columns.shape[1]), np.empty((2, classes)), codes)
    return codes
