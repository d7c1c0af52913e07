"""Drawing from a two-class Gaussian model and scoring on it, in batched NumPy."""

import numpy as np
from scipy.special import ndtr


class Model:
    def __init__(self, source, size):
        self.means, self.covariance, self.size, self.p = source.means, source.covariance, size, source.p
        self.spherical = np.array_equal(self.covariance, np.eye(self.p))
        self.root = np.linalg.cholesky(self.covariance).T
        self.row_means = np.repeat(self.means, size, axis=0)
        self.y = np.repeat([0, 1], size)
        self.block = max(1, 2**16 // (2 * size * self.p))  # Half a megabyte of rows, to stay in the cache.

    def blocks(self, replicates):
        generator = np.random.Generator(np.random.SFC64(1))  # NumPy's fastest.
        for start in range(0, replicates, self.block):
            X = generator.standard_normal((min(self.block, replicates - start), 2 * self.size, self.p))
            if not self.spherical:
                X = (X.reshape(-1, self.p) @ self.root).reshape(X.shape)
            X += self.row_means
            yield X

    def errors(self, weights, bias):
        spread = np.sqrt(np.einsum("...j,...j", weights if self.spherical else weights @ self.covariance, weights))
        return (ndtr((weights @ self.means[0] + bias) / spread) + ndtr(-(weights @ self.means[1] + bias) / spread)) / 2
