"""Slow, obvious versions of the linear rules. Each takes X [n, p] and a Boolean y, and returns (w, b)."""

from fractions import Fraction

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, linprog, milp
from sklearn.covariance import ledoit_wolf_shrinkage


def random_sets(counts, p, replicates, *, gap=1.5, seed=0):
    """Correlated features of unequal spread, and class means about `gap` spreads apart."""
    generator = np.random.default_rng([seed, p, *counts])
    y = np.repeat([False, True], counts)
    X = generator.normal(size=(replicates, len(y), p)) + 0.5 * generator.normal(size=(replicates, len(y), 1))
    X += y[:, None] * generator.choice([-gap, gap], p) / np.sqrt(p)
    return X * generator.uniform(0.3, 3, p) + generator.normal(size=p), y


def difference(X, y):
    return X[y].mean(axis=0) - X[~y].mean(axis=0)


def class_centred(X, y):
    return X - np.where(y[:, None], X[y].mean(axis=0), X[~y].mean(axis=0))


def pooled(X, y):
    Z = class_centred(X, y)
    return Z.T @ Z / (len(y) - 2)


def through_midpoint(w, X, y):
    return w, -w @ (X[y].mean(axis=0) + X[~y].mean(axis=0)) / 2


def pseudo_fisher(X, y):
    inverse = np.linalg.pinv(class_centred(X, y), 1e-12)
    return through_midpoint((len(y) - 2) * inverse @ (inverse.T @ difference(X, y)), X, y)


def least_squares(X, y):
    return through_midpoint(np.linalg.pinv(X - X.mean(axis=0), 1e-12) @ (2 * y - 1), X, y)


def shrinkage(X, y):
    return ledoit_wolf_shrinkage(class_centred(X, y), assume_centered=True)


def rda(X, y, ridge="auto"):
    S, p = pooled(X, y), X.shape[1]
    if ridge == "auto":
        a = shrinkage(X, y)
        if a == 1:
            return through_midpoint(difference(X, y), X, y)
        ridge = a / (1 - a) * np.trace(S) / p
    return through_midpoint(np.linalg.solve(S + ridge * np.eye(p), difference(X, y)), X, y)


def robust(X, y, cutoff=2.0):
    targets, balance = 2 * y - 1, 1 / np.where(y, y.sum(), (~y).sum())
    weights, scores = balance, 0
    for _ in range(5000):
        mean, level = np.average(X, axis=0, weights=weights), np.average(targets, weights=weights)
        w = np.linalg.pinv((X - mean) * np.sqrt(weights)[:, None], 1e-12) @ ((targets - level) * np.sqrt(weights))
        before, scores = scores, (X - mean) @ w + level
        if np.abs(scores - before).max() < 1e-11:
            break
        weights = balance * np.maximum(1 - ((targets - scores) / cutoff) ** 2, 0) ** 2
    return w, level - mean @ w


def signed(X, y):
    return np.column_stack([X, np.ones(len(y))]) * (2 * y - 1)[:, None]


def is_separable(X, y):
    A = signed(X, y)
    return linprog(np.zeros(A.shape[1]), -A, -np.ones(len(y)), bounds=(None, None)).status == 0


def fewest_errors(X, y):
    """By mixed-integer programming: with coefficients in [-1, 1], each row clears a small margin or is paid for."""
    A = signed(X - X.mean(axis=0), y)
    n, m = A.shape
    paid = np.r_[np.zeros(m), np.ones(n)]
    rows = LinearConstraint(np.column_stack([A, np.diag(np.abs(A).sum(axis=1) + 1)]), 1e-4)
    return round(milp(paid, constraints=rows, integrality=paid, bounds=Bounds(paid - 1, 1)).fun)


def as_fractions(X):
    return np.frompyfunc(Fraction, 1, 1)(X)


def exact_solve(A, b):
    """A solution of a consistent system of fractions, with the free unknowns zero."""
    table, pivots = np.column_stack([A, b]), []
    for j in range(A.shape[1]):
        k = len(pivots)
        if found := [i for i in range(k, len(table)) if table[i, j]]:
            table[[k, found[0]]] = table[[found[0], k]]
            row = table[k] / table[k, j]
            table -= np.outer(table[:, j], row)
            table[k] = row
            pivots.append(j)
    solution = as_fractions(np.zeros(A.shape[1]))
    solution[pivots] = table[: len(pivots), -1]
    return solution


def exact_weights(rule, X, y):
    """In rational arithmetic, for tables that floating point finds hard. A^+ d = A x for any x with A^3 x = A d."""
    X = as_fractions(X)
    if rule == "least-squares":
        centred = X - X.mean(axis=0)
        A, d = centred.T @ centred, centred.T @ (2 * y - 1).astype(object)
    else:
        A, d = pooled(X, y), difference(X, y)
    if rule.startswith("rda:ridge="):
        return exact_solve(A + as_fractions(float(rule.partition("=")[2]) * np.eye(len(A))), d).astype(float)
    return (A @ exact_solve(A @ A @ A, A @ d)).astype(float)
