"""The statistical classifiers and the error of a quadratic rule, the slow and obvious way.

A rule takes X [n, p] and class numbers y [n], and returns a function from rows to scores [row, class].
"""

import itertools

import numpy as np
from scipy.integrate import quad
from scipy.stats import norm

POOLINGS, SHRINKAGES = (0, 0.125, 0.354, 0.65, 1), (0, 0.25, 0.5, 0.75, 1)


def _moments(X, y):
    classes = [X[y == k] for k in range(y.max() + 1)]
    means = np.array([rows.mean(axis=0) for rows in classes])
    return means, np.array([(rows - m).T @ (rows - m) for rows, m in zip(classes, means, strict=True)]), np.bincount(y)


def _densities(means, covariances):
    def scores(rows):
        columns = [
            np.sum((rows - m) * np.linalg.solve(C, (rows - m).T).T, axis=1) + np.linalg.slogdet(C)[1]
            for m, C in zip(means, covariances, strict=True)
        ]
        return -np.transpose(columns) / 2

    is_singular = any(np.linalg.matrix_rank(C, rtol=1e-12) < len(C) for C in covariances)
    return None if is_singular else scores


def lda(X, y):
    means, scatters, counts = _moments(X, y)
    return _densities(means, [scatters.sum(axis=0) / (counts - 1).sum()] * len(means))


def diagonal(X, y):
    means, scatters, counts = _moments(X, y)
    return _densities(means, [np.diag(scatters.sum(axis=0).diagonal()) / (counts - 1).sum()] * len(means))


def naive_bayes(X, y):
    means, scatters, counts = _moments(X, y)
    return _densities(means, scatters * np.eye(X.shape[1]) / (counts - 1)[:, None, None])


def qda(X, y):
    means, scatters, counts = _moments(X, y)
    return _densities(means, scatters / (counts - 1)[:, None, None])


def friedman(X, y, pooling, shrinkage):
    means, scatters, counts = _moments(X, y)
    weights = (1 - pooling) * counts + pooling * len(y)
    pooled = ((1 - pooling) * scatters + pooling * scatters.sum(axis=0)) / weights[:, None, None]
    return _densities(means, [(1 - shrinkage) * P + shrinkage * P.diagonal().mean() * np.eye(len(P)) for P in pooled])


def friedman_choice(X, y, groups=None, poolings=POOLINGS, shrinkages=SHRINKAGES):
    """The pooling and shrinkage of least balanced error, with a fit for each group that is left out."""
    groups, ranked = np.arange(len(y)) if groups is None else groups, []
    for pooling, shrinkage in itertools.product(poolings, shrinkages):
        wrong = np.empty(len(y))
        for group in np.unique(groups):
            out = groups == group
            if (scores := friedman(X[~out], y[~out], pooling, shrinkage)) is None:
                break
            wrong[out] = scores(X[out]).argmax(axis=1) != y[out]
        else:
            ranked.append((-round((np.bincount(y, wrong) / np.bincount(y)).sum(), 10), shrinkage, pooling))
    _, shrinkage, pooling = max(ranked)
    return pooling, shrinkage


def knn_classes(X, y, k, rows):
    chosen = []
    for row in rows:
        distances = ((X - row) ** 2).sum(axis=1)
        edge = np.sort(distances)[k - 1]
        within, level = distances < edge, distances == edge
        votes = np.bincount(y, within + level * (k - within.sum()) / level.sum()) / np.bincount(y)
        tied = np.flatnonzero(np.isclose(votes, votes.max(), rtol=1e-12))
        chosen.append(min(tied, key=lambda c: distances[y == c].min()))
    return np.array(chosen)


def quadratic_terms(scores, mean, covariance):
    """v, b and c, such that the second class's score less the first's is c + the sum of (v z^2 + b z)."""
    values, axes = np.linalg.eigh(covariance)
    steps = (axes * np.sqrt(np.maximum(values, 0))).T

    def at(offsets):
        return np.diff(scores(mean + offsets.reshape(-1, len(mean)))).reshape(offsets.shape[:-1])

    c, up, down = at(0 * mean), at(steps), at(-steps)
    squares, turn = np.linalg.eigh((at(steps[:, None] + steps) - up[:, None] - up + c) / 2)
    return squares, (up - down) / 2 @ turn, c


def positive_chance(v, b, c):
    """By Imhof's integral along the real axis, which is good to about 1e-7 from five terms up."""

    def integrand(t):
        d = 1 - 2j * t * v
        return np.exp(1j * t * c - np.sum(np.log(d) + (t * b) ** 2 / d) / 2).imag / t

    edges = np.append(0, np.geomspace(0.5, 1e4, 12)) / np.sqrt(np.sum(2 * v * v + b * b))
    return 0.5 + sum(quad(integrand, *pair, limit=500, full_output=1)[0] for pair in itertools.pairwise(edges)) / np.pi


def one_term_chances(v, b, c):
    """That v z^2 + b z + c is negative and that it is positive, on the last axis, from its roots."""
    real = b * b > 4 * v * c
    half = -(b + np.copysign(np.sqrt(np.abs(b * b - 4 * v * c)), b)) / 2
    low, high = np.minimum(half / v, c / half), np.maximum(half / v, c / half)
    inside = real * np.where(low > 0, norm.sf(low) - norm.sf(high), norm.cdf(high) - norm.cdf(low))
    outside = np.where(real, norm.cdf(low) + norm.sf(high), 1)
    return np.stack([np.where(v > 0, inside, outside), np.where(v > 0, outside, inside)], axis=-1)
