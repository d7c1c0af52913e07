"""What a pilot says of its classes' shape: the covariance's spectrum, and where in it the means differ."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import softmax

from fastslp._core.arrays import Floats, Integers

_FOLDS = 10
# Singular values below this share of the largest are rounding.
_NEGLIGIBLE = 1e-11
# The prior of the mean difference: its variance along an axis goes as this power of the classes' own variance, and it
# has this squared Mahalanobis length.
_POWERS = np.linspace(0, 2, 9)
_LENGTHS = np.geomspace(0.1, 1000, 33)


class Geometry(NamedTuple):
    """Per eigenspace: the variance, the dimension, and draws [draw, space] of the mean difference's squared length."""

    variance: Floats
    dimension: Floats
    squares: Floats

    @classmethod
    def spherical(cls, rank: int, draws: int) -> "Geometry":
        return cls(np.ones(1), np.full(1, float(rank)), np.ones((draws, 1)))


def varying_columns(X: Floats, standardise: bool) -> Floats:
    shifted = X - X[0]
    shifted = shifted[:, shifted.any(axis=0)]
    if standardise:
        shifted /= np.abs(shifted).max(axis=0)
        shifted /= shifted.std(axis=0)
    return np.asarray(shifted)


def within_rank(X: Floats, y: Integers) -> int:
    rows = varying_columns(X, standardise=True)
    return len(_axes(rows - _means(rows, y)[y]))


def repeats_of(X: Floats, y: Integers, groups: Integers | None) -> tuple[float, float]:
    """How many rows are worth one independent row, for a mean and for a covariance.

    They are 1 + (m - 1) r and 1 + (m - 1) r^2, for m rows of a subject and the features' mean correlation r within one.
    """
    if groups is None:
        return 1.0, 1.0
    _, units, sizes = np.unique(2 * groups + y, return_inverse=True, return_counts=True)
    rows = varying_columns(X, standardise=True)
    rows -= _means(rows, y)[y]
    rows = rows[:, rows.var(axis=0) > _NEGLIGIBLE]
    if len(sizes) == len(y) or not rows.size:
        return 1.0, 1.0
    sums = np.zeros((len(sizes), rows.shape[1]))
    np.add.at(sums, units, rows)
    within = np.sum((rows - (sums / sizes[:, None])[units]) ** 2, axis=0) / (len(y) - len(sizes))
    mates = sizes @ sizes / len(y) - 1
    whole = np.sum(rows**2, axis=0) / (len(y) - 2)
    correlation = float(np.clip(np.mean(1 - within / whole), 0, 1))
    return float(1 + mates * correlation), float(1 + mates * correlation**2)


def estimate_geometry(
    rows: Floats, y: Integers, draws: int, random: np.random.Generator, repeats: float = 1.0
) -> Geometry:
    """Takes time and memory linear in p. The axes are the pilot's own, and all that they miss is one eigenspace.

    `repeats` rows are worth one independent row.
    """
    p, means = rows.shape[1], _means(rows, y)
    difference, centred = means[1] - means[0], rows - means[y]
    axes = _axes(centred)
    if not len(axes):
        return Geometry.spherical(p, draws)
    variance = _held_out_variances(centred, len(axes), random)
    square, dimension = (axes @ difference) ** 2, np.ones(len(axes))
    if len(axes) < p and variance[-1] > _NEGLIGIBLE**2 * variance[0]:
        rest = difference - (axes @ difference) @ axes
        square, dimension = np.append(square, rest @ rest), np.append(dimension, p - len(axes))
    variance = np.maximum(variance[: len(square)], _NEGLIGIBLE**2 * variance[0])
    noise = variance * np.sum(repeats / np.bincount(y))
    return Geometry(variance, dimension, _true_squares(square, noise, variance, dimension, draws, random))


def _means(rows: Floats, y: Integers) -> Floats:
    return np.stack([rows[y == k].mean(axis=0) for k in (0, 1)])


def _axes(centred: Floats) -> Floats:
    """The principal axes [axis, p] that have any variance, by falling variance."""
    _, singular, axes = np.linalg.svd(centred, full_matrices=False)
    return np.asarray(axes[singular > _NEGLIGIBLE * singular.max(initial=0)])


def _held_out_variances(centred: Floats, rank: int, random: np.random.Generator) -> Floats:
    """The variance along each of `rank` axes, and then per dimension of the rest.

    A sample's own eigenvalues are too far apart. Rows that had no part in finding an axis show its true variance.
    """
    n, p = centred.shape
    rows = centred
    if rank == n - 2:
        # A class's centred rows sum to zero, so the rest would give a held-out one away. Mix them into n - 2 free rows.
        rows = np.linalg.qr(random.standard_normal((rank, rank)))[0] @ _axes(centred.T) @ centred
    sums = np.zeros(rank + 1)
    for held in np.array_split(random.permutation(len(rows)), min(_FOLDS, len(rows))):
        axes = _axes(np.delete(rows, held, axis=0))[:rank]
        scores = rows[held] @ axes.T
        sums[: len(axes)] += np.sum(scores**2, axis=0)
        sums[len(axes) :] += np.sum((rows[held] - scores @ axes) ** 2) / max(p - len(axes), 1)
    weights = np.append(np.ones(rank), max(p - rank, 1))
    return np.asarray(isotonic_regression(sums / (n - 2), weights=weights, increasing=False).x)


def _true_squares(
    seen: Floats, noise: Floats, variance: Floats, dimension: Floats, draws: int, random: np.random.Generator
) -> Floats:
    """Posterior draws of the true squares, given those `seen` through `noise` of this variance per dimension."""
    relative = (variance / variance[0]) ** (_POWERS[:, None] - 1)
    relative /= (relative @ dimension)[:, None]
    priors = (_LENGTHS[:, None, None] * relative * variance).reshape(-1, len(variance))
    evidence = -0.5 * (np.log(priors + noise) @ dimension + np.sum(seen / (priors + noise), axis=1))
    prior = priors[random.choice(len(priors), draws, p=softmax(evidence))]
    trust = prior / (prior + noise)
    return np.asarray(trust * noise * random.noncentral_chisquare(dimension, trust * seen / noise))
