"""The annealed error of random hyperplanes that make no training error (Raudys 1998, section 4).

The classes are spherical with unit variance and means +-(delta/2) e1. With x the cosine between w and e1,
a = delta x / 2, and b the offset of the hyperplane, a learning set is separated with probability

    S = Phi(a + b - margin)^N1 Phi(a - b - margin)^N2

and the annealed error is the mean of a hyperplane's error under the prior times S.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, logsumexp, ndtr

from fastslp._core.arrays import Floats
from fastslp.theory._prediction import Rows
from fastslp.theory._quadrature import log_cosh, log_integrals

# The log of an unnormalised density of (s, b), where x = tanh(s). With p = 1, it weighs x = +-1 instead.
LogPrior = Callable[[Floats, Floats], Floats]


@dataclass(frozen=True)
class Hyperplanes:
    """A prior over hyperplanes, the margin that they must keep, and the classes, in units of their deviation."""

    delta: float
    p: int
    margin: float
    log_prior: LogPrior

    def errors(self, rows: Rows) -> tuple[float, float]:
        """The annealed error of each class."""
        total, first, second = self._log_integrals(rows)
        if rows[0] == rows[1]:
            second = first
        return float(np.exp(first - total)), float(np.exp(second - total))

    def acceptance(self, rows: Rows) -> float:
        """The probability that a hyperplane from the prior keeps the margin on a random learning set."""
        return float(np.exp(self._log_integrals(rows)[0] - self._log_integrals((0, 0))[0]))

    def _log_integrals(self, rows: Rows) -> Floats:
        offset_scale = float(1 / np.sqrt(self.p + sum(rows)))

        def log_integrand(s: Floats, u: Floats) -> Floats:
            a, b = self.delta / 2 * np.tanh(s), offset_scale * np.sinh(u)
            success = rows[0] * log_ndtr(a + b - self.margin) + rows[1] * log_ndtr(a - b - self.margin)
            weight = self.log_prior(s, b) + np.log(offset_scale) + log_cosh(u) + success
            return np.stack([weight, weight + log_ndtr(-a - b), weight + log_ndtr(b - a)])

        offsets = (-6.0, 6.0, 0.25)
        if self.p > 1:
            return log_integrals(log_integrand, [(-4.0, 12.0, 0.25), offsets])
        both_ways = np.array([[-np.inf], [np.inf]])
        return log_integrals(lambda u: logsumexp(log_integrand(both_ways, u), axis=1), [offsets])


def gaussian_prior(p: int, deviation: float) -> LogPrior:
    """(w, w0) ~ N(0, I), on rows whose standard deviation is `deviation`."""
    return lambda s, b: _log_uniform(p, s) - (p + 1) / 2 * np.log1p((deviation * b) ** 2)


def euclidean_prior(p: int, delta: float, prior_size: float) -> LogPrior:
    """The Euclidean rule fitted to `prior_size` further rows per class."""
    pull = delta * np.sqrt(prior_size / 2)
    return lambda s, b: _log_uniform(p, s) + _log_radial(p, pull * np.tanh(s)) - prior_size * b**2


def paper_prior(p: int, delta: float, prior_size: float) -> LogPrior:
    """The normal approximation to `euclidean_prior` that reproduces the paper's Table 1."""
    length = np.sqrt(delta**2 + 2 * p / prior_size)
    return lambda s, b: -2 * log_cosh(s) - prior_size * ((length * np.tanh(s) - delta) ** 2 / 4 + b**2)


def separable_rows_per_feature(delta: float, margin: float = 0.0) -> float:
    """The largest N/p at which, for large p, a hyperplane can keep the margin: the best over its cosine x."""
    low, high = 0.0, 1.0
    for _ in range(6):
        x = np.linspace(low, high, 65)
        k = delta / 2 * x - margin
        shortfall = (1 + k**2) * ndtr(-k) - k * np.exp(-(k**2) / 2) / np.sqrt(2 * np.pi)
        if shortfall.min() < 1e-300:
            return np.inf
        ratio = (1 - x**2) / (2 * shortfall)
        best = int(np.argmax(ratio))
        low, high = x[max(best - 1, 0)], x[min(best + 1, 64)]
    return float(ratio[best])


def _log_uniform(p: int, s: Floats) -> Floats:
    """The density of s for a uniformly random direction."""
    return -(p - 1) * log_cosh(s) if p > 1 else np.zeros_like(s)


def _log_radial(p: int, x: Floats) -> Floats:
    """log of the integral over r > 0 of r^(p - 1) exp(-r^2/2 + x r), in log r about its peak."""
    larger_root = (np.abs(x) + np.sqrt(x**2 + 4 * p)) / 2
    peak = np.where(x > 0, larger_root, p / larger_root)[..., None]
    width = 1 / np.sqrt(peak**2 + p)

    def log_integrand(t: Floats) -> Floats:
        log_ratio = np.minimum(width * np.sinh(t), 50)
        growth = np.expm1(log_ratio)
        return np.asarray(p * (log_ratio - growth) - (peak * growth) ** 2 / 2 + log_cosh(t))

    at_peak = p * np.log(peak) + peak**2 / 2 - p + np.log(width)
    return np.asarray(at_peak[..., 0] + log_integrals(log_integrand, [(-4.5, 3.5, 0.125)]))
