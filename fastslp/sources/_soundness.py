"""Faults of a table that make any figure from it untrue: copied rows, codes for missing values, a leaked label."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastslp._core.arrays import Floats, Integers
from fastslp._core.errors import listing

_NINES = [sign * (10.0**digits - 1) for digits in range(1, 10) for sign in (-1, 1)]
_CODES = np.array([*_NINES, -99.9, 99.9, -99.99, 99.99, -999.9, 999.9, -999.99, 999.99, -9999.9, 9999.9, -888, -777])
_LEAST_COPIED = 0.05  # The share of a class. Fewer copies hardly move its error.


def doubts(
    X: Floats, y: Integers, classes: Sequence[Any], features: Sequence[str], groups: Integers | None = None
) -> list[str]:
    """A sentence for each fault found. X may hold NaN; `y` and `groups` are codes from 0."""
    found = [_copies(X, y, classes, groups), _codes(X, features), _leak(X, y, len(classes), features, groups)]
    return [sentence for sentence in found if sentence]


def _copies(X: Floats, y: Integers, classes: Sequence[Any], groups: Integers | None) -> str | None:
    keys = np.ascontiguousarray(np.where(np.isnan(X), np.inf, X + 0.0))  # Equal values then have equal bytes.
    _, first, kinds = np.unique(keys.view(f"V{keys[0].nbytes}").ravel(), return_index=True, return_inverse=True)
    copied = []
    for k, label in enumerate(classes if len(first) < len(X) else ()):
        own = kinds[y == k]
        size = len(own)
        if groups is not None:  # A group stays on one side of a split, with its copies.
            own = np.unique(groups[y == k] * len(first) + own) % len(first)
        present, times = np.unique(own, return_counts=True)
        if len(own) - len(present) >= _LEAST_COPIED * size:
            like = first[present] if len(present) >= 5 else first
            count = _beyond_chance(keys[first[present[times > 1]]], times[times > 1] - 1, keys[like])
            if count >= _LEAST_COPIED * size:
                copied.append(f"{count:,} of the {size:,} rows of class {label!r}")
    if not copied:
        return None
    return (
        f"The table has copies of other rows: {listing(copied)}. A row that is tested after its copy was learnt makes "
        "the error too low; remove the copies, or keep them together with --group."
    )


def _beyond_chance(repeated: Floats, copies: Integers, distinct: Floats) -> int:
    """The copies of those `repeated` rows that columns as coarse as those of the `distinct` rows would not give."""
    ordered = np.sort(distinct, axis=0).T
    sharing = np.array(
        [
            column.searchsorted(values, "right") - column.searchsorted(values)
            for column, values in zip(ordered, repeated.T, strict=True)
        ]
    )
    expected = len(distinct) * np.exp(np.log(sharing / len(distinct)).sum(axis=0))
    # Few columns never make that small, but then several rows that agree in all, and none in just one, tell.
    unshared = (sharing == 1).sum(axis=0) >= 2
    telling = unshared.all() and copies.sum() >= 4
    return int(copies.sum() if telling else copies[expected < 1e-4].sum())


def _codes(X: Floats, features: Sequence[str]) -> str | None:
    places: dict[float, dict[str, int]] = {}
    for ends in (np.fmin.reduce(X), np.fmax.reduce(X)):
        for j in np.flatnonzero(np.isin(ends, _CODES)).tolist():
            code, column = float(ends[j]), X[~np.isnan(X[:, j]), j]
            rest = column[column != code]
            cells = len(column) - len(rest)
            # A short code is often a true value, above all in one of many columns.
            if len(rest) < 5 or cells < (1 if abs(code) >= 999 else 3) or rest.min() == rest.max():
                continue
            if np.abs(rest - code).min() > 2 * np.ptp(rest) or (code < 0 <= rest.min() and len(rest) >= 20):
                places.setdefault(code, {})[features[j]] = cells
    if not places:
        return None
    codes = [f"{code:.10g}" for code in places]
    count = sum(sum(cells.values()) for cells in places.values())
    names = list(dict.fromkeys(repr(name) for cells in places.values() for name in cells))
    return (
        f"{' or '.join(codes)} stands far from the other values in {count:,} cell{'s' * (count > 1)} of feature "
        f"{listing(names, 4)}, and is used as a measurement; if it marks a missing value, give "
        f"--missing {','.join(codes)}."
    )


def _leak(X: Floats, y: Integers, classes: int, features: Sequence[str], groups: Integers | None) -> str | None:
    parts = [X[y == k] for k in range(classes)]
    low, high = (np.array([end.reduce(part) for part in parts]) for end in (np.fmin, np.fmax))
    order = np.argsort(low, axis=0)
    low, high = np.take_along_axis(low, order, axis=0), np.take_along_axis(high, order, axis=0)
    apart = np.flatnonzero((high[:-1] < low[1:]).all(axis=0))
    recoded = (low == high).all(axis=0)
    if len(apart) > min(3, X.shape[1] // 2):  # The classes are simply far apart.
        apart = apart[recoded[apart] & (X.shape[1] > 1)]
    units = np.arange(len(y)) if groups is None else groups
    names = []
    for j in apart[:20]:
        sizes = [len(np.unique(units[(y == k) & ~np.isnan(X[:, j])])) for k in range(classes)]
        # Of all the orders of the examples, the share that keeps each class together, times the columns tried.
        ways = math.lgamma(classes + 1) + sum(math.lgamma(size + 1) for size in sizes) - math.lgamma(sum(sizes) + 1)
        if X.shape[1] * math.exp(ways) < (1e-2 if recoded[j] else 1e-6):
            names.append(repr(features[j]))
    if not names:
        return None
    return (
        f"Feature {listing(names, 4)} alone separates the classes, which chance would not do; if it was derived from "
        "the class, or is not known before it, leave it out with --drop."
    )
