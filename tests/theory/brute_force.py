"""Learning sets drawn and fitted in plain NumPy, to check the formulas against."""

import numpy as np
from scipy.special import ndtr


def class_errors(source, name, counts, *, ridge=0.0, replicates=20_000):
    """The true error [replicate, class] of a linear rule with its threshold at the midpoint."""
    rng = np.random.default_rng(1)
    means, covariance = source.means, source.covariance
    first, second = (
        rng.multivariate_normal(mean, covariance, (replicates, count), method="eigh")
        for mean, count in zip(means, counts, strict=True)
    )
    centres = first.mean(axis=1, keepdims=True), second.mean(axis=1, keepdims=True)
    w = (centres[0] - centres[1]).mT
    if name == "least-squares":
        rows = np.concatenate([first, second], axis=1)
        targets = np.repeat([1.0, -1.0], counts)[:, None]
        w = np.linalg.pinv(rows - rows.mean(axis=1, keepdims=True), rtol=1e-10) @ targets
    elif name != "euclidean":
        within = np.concatenate([first - centres[0], second - centres[1]], axis=1)
        scatter = within.mT @ within / (sum(counts) - 2) + ridge * np.eye(source.p)
        w = np.linalg.pinv(scatter, rtol=1e-12, hermitian=True) @ w
    scores = ((means - (centres[0] + centres[1]) / 2) @ w) / np.sqrt(w.mT @ covariance @ w)
    return ndtr(scores[..., 0] * [-1, 1])


def accepted_hyperplanes(source, counts, margin, prior_size, trials=300_000):
    """The literal Gibbs procedure: the class errors of the hyperplanes that succeed, and the share that do."""
    rng = np.random.default_rng(1)
    means, covariance = source.means, source.covariance

    def rows(label, count):
        return rng.multivariate_normal(means[label], covariance, (trials, count), method="eigh")

    if prior_size is None:
        w, bias = rng.normal(size=(trials, source.p)), rng.normal(size=trials)
    else:
        first, second = rows(0, prior_size).mean(axis=1), rows(1, prior_size).mean(axis=1)
        w = first - second
        bias = -np.vecdot(w, first + second) / 2
    kept = np.ones(trials, bool)
    for label, sign in enumerate([1, -1]):
        scores = sign * (np.vecdot(rows(label, counts[label]), w[:, None]) + bias[:, None])
        kept &= scores.min(axis=1) > margin * np.linalg.norm(w, axis=1)
    w, bias = w[kept], bias[kept, None]
    return ndtr((w @ means.T + bias) * [-1, 1] / np.sqrt(np.vecdot(w @ covariance, w))[:, None]), kept.mean()


def assert_mean_agrees(expected, simulated):
    standard_error = simulated.std(axis=0, ddof=1) / np.sqrt(len(simulated))
    np.testing.assert_array_less(np.abs(simulated.mean(axis=0) - expected), 4 * standard_error)
