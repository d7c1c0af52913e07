"""Slow, obvious networks. Weights are flat: the hidden units and then the outputs, each with its bias last."""

import numpy as np
from scipy.special import expit


def layers(weights, p, hidden, outputs):
    first, second = np.split(weights, [hidden * (p + 1)])
    return ([first.reshape(hidden, p + 1)] if hidden else []) + [second.reshape(outputs, -1)]


def activations(weights, X, hidden, outputs):
    values = [X]
    for layer in layers(weights, X.shape[1], hidden, outputs):
        values.append(expit(values[-1] @ layer[:, :-1].T + layer[:, -1]))
    return values


def shares(y):
    return 1 / (len(set(y)) * np.bincount(y)[y])


def squares(weights, X, targets, hidden):
    return ((activations(weights, X, hidden, targets.shape[1])[-1] - targets) ** 2).mean(axis=1)


def gradient(weights, X, targets, row_shares, hidden):
    outputs = targets.shape[1]
    values, parts = activations(weights, X, hidden, outputs), []
    back = 2 * (values[-1] - targets) * row_shares[:, None] / outputs
    for layer in reversed(layers(weights, X.shape[1], hidden, outputs)):
        above = values.pop()
        delta = back * above * (1 - above)
        parts.insert(0, np.column_stack([delta.T @ values[-1], delta.sum(axis=0)]).ravel())
        back = delta @ layer[:, :-1]
    return np.concatenate(parts)


def path(start, X, y, codes, hidden, optimiser, step, iterations):
    """The weights after 0, 1, ... steps."""
    found, steps, previous = [start], np.full(start.size, step), np.zeros(start.size)
    for _ in range(iterations):
        slope = gradient(found[-1], X, codes[y], shares(y), hidden)
        if optimiser == "gradient":
            found.append(found[-1] - step * slope)
            continue
        same, flipped = slope * previous > 0, slope * previous < 0
        steps[same], steps[flipped] = np.minimum(steps[same] * 1.2, 50), np.maximum(steps[flipped] / 2, 1e-6)
        previous = np.where(flipped, 0, slope)
        found.append(found[-1] - np.sign(previous) * steps)
    return found


def kept_iterations(losses, patience):
    """Best, last and patience, from the losses of iterations 1, 2, ..."""
    seen = 1
    while seen < len(losses) and seen - (np.argmin(losses[:seen]) + 1) < patience:
        seen += 1
    return [np.argmin(losses) + 1, len(losses), np.argmin(losses[:seen]) + 1]


def cross_validation(X, y, starts, codes, hidden, nested, step, iterations, patience):
    """Each row's held-out squared error and mistake, [stop, row], with a fold for each start."""

    def trained(X, y, held, start):
        scaled = (X - X[~held].mean(axis=0)) / X[~held].std(axis=0)
        weights = path(start, scaled[~held], y[~held], codes, hidden, "rprop", step, iterations)
        losses = [squares(w, scaled[held], codes[y[held]], hidden) @ shares(y)[held] for w in weights[1:]]
        return scaled[held], weights, np.array(losses)

    errors, mistakes = np.empty((2, 3, len(y)))
    for fold, start in enumerate(starts):
        held = np.arange(len(y)) % len(starts) == fold
        scaled, weights, losses = trained(X, y, held, start)
        if nested:
            inner = np.arange((~held).sum()) % 5
            losses = sum(trained(X[~held], y[~held], inner == i, start)[2] for i in range(5))
        for stop, iteration in enumerate(kept_iterations(losses, patience)):
            outputs = activations(weights[iteration], scaled, hidden, codes.shape[1])[-1]
            errors[stop, held] = ((outputs - codes[y[held]]) ** 2).mean(axis=1)
            mistakes[stop, held] = np.linalg.norm(outputs[:, None] - codes, axis=2).argmin(axis=1) != y[held]
    return errors, mistakes
