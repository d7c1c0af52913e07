"""The error estimators, a row at a time."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import chi, norm


def lda(X, y):
    """Weights [class, p] and biases, or None."""
    means = np.array([X[y == k].mean(axis=0) for k in range(y.max() + 1)])
    centred = X - means[y]
    if np.linalg.matrix_rank(centred) < X.shape[1]:
        return None
    weights = np.linalg.solve(centred.T @ centred, means.T).T
    return weights, -(weights * means).sum(axis=1) / 2


def tested(X, y, learnt, groups=None, fit=lda):
    """Each row is tested by the fits that lack it. Gives the estimate, and how many resamples have no fit."""
    losses, left_out = [[] for _ in y], 0
    groups = np.arange(len(y)) if groups is None else groups
    for rows in learnt:
        if (found := fit(X[rows], y[rows])) is None:
            left_out += 1
            continue
        for i in set(range(len(y))) - set(rows):
            losses[i].append(np.argmax(found[0] @ X[i] + found[1]) != y[i])
    by_class = []
    for k in range(y.max() + 1):
        rows = [i for i in np.flatnonzero(y == k) if losses[i]]
        weights = [1 / np.sum((groups == groups[i]) & (y == k)) for i in rows]
        by_class.append(np.average([np.mean(losses[i]) for i in rows], weights=weights))
    return np.mean(by_class), left_out


def resubstitution(X, y):
    weights, bias = lda(X, y)
    wrong = np.argmax(X @ weights.T + bias, axis=1) != y
    return np.mean([wrong[y == k].mean() for k in range(y.max() + 1)])


def plus(own, lacking, classes):
    guessing = 1 - 1 / classes
    capped = min(lacking, guessing)
    rate = (capped - own) / (guessing - own) if capped > own else 0
    return 0.368 * own + 0.632 * lacking + (capped - own) * 0.368 * 0.632 * rate / (1 - 0.368 * rate)


def bolstered(X, y):
    weights, bias = (one[1] - one[0] for one in lda(X, y))
    by_class = []
    for k in (0, 1):
        rows = X[y == k]
        width = np.sort(cdist(rows, rows), axis=1)[:, 1].mean() / chi.median(X.shape[1])
        by_class.append(norm.cdf((1 - 2 * k) * (rows @ weights + bias) / width / np.linalg.norm(weights)).mean())
    return np.mean(by_class)
