"""The models of the reference values for large p and n."""

import numpy as np

from fastslp import Gaussian


def _autoregressive():
    places = np.arange(60)
    covariance, mean = 0.5 ** abs(places - places[:, None]), 1.0 * (places < 30)
    mean *= 1.5 / np.sqrt(mean @ np.linalg.solve(covariance, mean))
    return Gaussian([-mean, mean], covariance)


S, A, C = Gaussian.spherical(p=100, delta=3), _autoregressive(), Gaussian.named("C")
