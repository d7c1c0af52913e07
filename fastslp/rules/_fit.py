"""Fitting a rule to a user's own learning sets."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastslp._core.arrays import Array, Floats, finite_array
from fastslp._core.errors import InputError, warn
from fastslp._core.labels import encode_labels
from fastslp._core.limits import require_memory
from fastslp._core.sets import Sets
from fastslp._core.streams import resolve_seed
from fastslp.rules._pairs import fit_pairs, vote
from fastslp.rules._planes import Planes
from fastslp.rules._rule import Rule, Setting
from fastslp.rules._text import as_rule
from fastslp_kernels.base import layout, status


@dataclass(frozen=True, eq=False)
class Fitted:
    """Hyperplanes in the original units. A positive score, weights'x + bias, means the second class.

    `weights` is [p] and `bias` a number. A batch puts an axis of replicates in front. More than two classes put an
    axis of pairs after that, in the order (0, 1), (0, 2), ..., (1, 2), ... A fit that does not exist is NaN.
    """

    rule: Rule
    classes: tuple[Any, ...]
    weights: Floats
    bias: Floats
    seed: int
    _features: list[Any] | None = field(default=None, repr=False)  # The columns, if X was a frame.

    def predict(self, X: ArrayLike) -> Array:
        """The label of each row of X [rows, p]; for a batch, [replicate, rows]. Pairs of classes vote."""
        if self._features is not None and (names := _columns_of(X)) not in (None, self._features):
            raise InputError(
                f"X has the columns {names!r:.200}; give those of the fit, in order: {self._features!r:.200}."
            )
        rows, p = finite_array("X", X), self.weights.shape[-1]
        if rows.ndim != 2 or rows.shape[1] != p:
            raise InputError(f"X has shape {rows.shape}; give rows of {p} features.")
        if np.isnan(self.bias).any():
            raise InputError(f"{self.rule} has no fit here, so it cannot predict; use another rule or more rows.")
        count = len(self.classes)
        pairs = count * (count - 1) // 2
        weights, bias = layout.pad(self.weights.reshape(-1, pairs, p)), np.array(self.bias).reshape(-1, pairs)
        codes = vote(weights, bias, layout.pad(rows.T), len(rows), count)
        return np.array(self.classes)[codes if np.ndim(self.bias) > (count > 2) else codes[0]]


def _columns_of(X: Any) -> list[Any] | None:
    return list(X.columns) if hasattr(X, "columns") else None


def as_sets(X: ArrayLike, y: ArrayLike, seed: int | None) -> tuple[Sets, tuple[Any, ...], bool]:
    """A user's set or batch sorted by class, its labels, and whether it was a batch."""
    rows = finite_array("X", X)
    if rows.ndim not in (2, 3) or rows.size == 0:
        raise InputError(f"X has shape {rows.shape}; give one set [n, p], or a batch [replicate, n, p].")
    classes, codes = encode_labels(y, rows.shape[-2])
    batch = layout.pad(rows.reshape(-1, *rows.shape[-2:])[:, np.argsort(codes, kind="stable")])
    return Sets(batch, rows.shape[-1], tuple(np.bincount(codes).tolist()), resolve_seed(seed)), classes, rows.ndim == 3


def fit_own_sets(rule: Rule, sets: Sets) -> Planes:
    """Warns of fits that should not be trusted. Those that do not exist are the caller's to explain."""
    rule._check(Setting(sets.p))
    require_memory(8 * len(sets) * rule._working_floats(sets.n, sets.p), f"Fitting {rule}", "fit less at a time")
    planes = fit_pairs(rule, sets)
    for note in rule._notes(planes.extras) if planes.extras else []:
        warn(f"{rule}: {note}")
    return planes


def fit(rule: str | Rule, X: ArrayLike, y: ArrayLike, *, seed: int | None = None) -> Fitted:
    """Fits a rule to one set X [n, p], or to a batch [replicate, n, p] that shares the labels y [n].

    The seed matters only to rules that draw: `gibbs`, `min-error` and a perceptron with a random start.
    A warning says why a fit does not exist.
    """
    rule = as_rule(rule)
    sets, classes, is_batch = as_sets(X, y, seed)
    planes = fit_own_sets(rule, sets)
    for code, count in zip(*np.unique(planes.status[planes.status != status.DONE], return_counts=True), strict=True):
        where = f" for {count} of {len(sets)} sets" if is_batch else ""
        warn(f"{rule} has no fit{where}: {rule._reason(code, sets.counts, sets.p)}.")
    # Of a rule that draws several hyperplanes, a fitted model is the last.
    place = (slice(None) if is_batch else 0, -1, slice(None) if len(classes) > 2 else 0)
    return Fitted(
        rule, classes, planes.weights[place][..., : sets.p].copy(), planes.bias[place], sets.seed, _columns_of(X)
    )
