"""A checked covariance matrix with its root. A diagonal one is kept as a vector, so p may be large."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from threadpoolctl import threadpool_limits

from fastslp._core.arrays import Floats
from fastslp._core.errors import InputError

_ROUNDING = 16 * 2.0**-52


@dataclass(frozen=True, eq=False)
class Covariance:
    values: Floats  # [p, p], or the diagonal [p].
    root: Floats  # Of the same shape: z @ root has this covariance.

    @property
    def is_diagonal(self) -> bool:
        return self.values.ndim == 1

    @property
    def matrix(self) -> Floats:
        return np.diag(self.values) if self.is_diagonal else self.values

    @cached_property
    def common_deviation(self) -> float | None:
        """The standard deviation, if it is the same in every direction and not zero."""
        return float(self.root[0]) if self.is_diagonal and 0 < self.root.min() == self.root.max() else None

    def spectrum(self, vector: Floats) -> tuple[Floats, Floats]:
        """The eigenvalues, and the coordinates of `vector` along the eigenvectors."""
        if self.is_diagonal:
            return self.values, vector
        _, roots, axes = np.linalg.svd(self.root)
        deviations = np.sqrt(np.diag(self.values))
        rank = np.linalg.matrix_rank(self.root / np.where(deviations > 0, deviations, 1))
        roots[rank:] = 0
        coordinates = axes @ vector
        coordinates[(roots == 0) & (np.abs(coordinates) < 1e-10 * np.linalg.norm(vector))] = 0
        return roots**2, coordinates


def factorise(values: Floats) -> Covariance:
    variances = values if values.ndim == 1 else np.diag(values).copy()
    if (variances < 0).any():
        raise InputError("The covariance is not positive semi-definite: a variance is negative; check its diagonal.")
    deviations = np.sqrt(variances)
    if values.ndim == 1 or np.count_nonzero(values) == np.count_nonzero(variances):
        return Covariance(variances, deviations)
    # The correlations are factored, so that a feature in small units keeps its digits.
    units = np.where(deviations > 0, deviations, 1e-150)
    correlations = values / units / units[:, None]
    if np.abs(correlations - correlations.T).max() > 1e-8:
        raise InputError("The covariance is not symmetric; check its entries.")
    with threadpool_limits(1):  # The last bits of the draws would depend on the number of threads.
        eigenvalues, axes = np.linalg.eigh((correlations + correlations.T) / 2)
        noise = _ROUNDING * len(values) * eigenvalues[-1]
        if eigenvalues[0] < -noise:
            raise InputError(
                f"The covariance is not positive semi-definite: its correlations have the eigenvalue "
                f"{eigenvalues[0]:.3g}; check its entries."
            )
        # The symmetric root is the same whichever eigenvectors LAPACK picks for a repeated eigenvalue.
        root = (axes * np.sqrt(np.where(eigenvalues > noise, eigenvalues, 0))) @ axes.T
    return Covariance(values, root * deviations)
