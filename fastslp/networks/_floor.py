"""The least squared error that any network can have on Gaussian classes whose means lie on a line."""

import math

import numpy as np

from fastslp._core.arrays import Floats
from fastslp.sources._gaussian import Gaussian
from fastslp.sources._source import Source


def places_on_line(source: Source) -> Floats | None:
    """Where the classes' means lie, in standard deviations, if they are on a line and share a covariance."""
    if not isinstance(source, Gaussian) or math.isnan(source.bayes_error):
        return None
    if len(source.means) == 2:
        distance, along = source.delta, np.arange(2.0)
    else:
        column = source.means[:, np.ptp(source.means, axis=0).argmax()]
        distance = Gaussian(source.means[[column.argmin(), column.argmax()]], source.covariance).delta
        along = (column - column.min()) / (np.ptp(column) or 1)
    return along * distance if math.isfinite(distance) else None


def least_mse(places: Floats, codes: Floats) -> float:
    """The ideal output is the mean of the codes given x. The trapezoid rule integrates its error over each class."""
    z = np.linspace(-9, 9, 1801)
    density, errors = np.exp(-(z**2) / 2), []
    for place, code in zip(places, codes, strict=True):
        posterior = np.exp(-((z[:, None] + (place - places)) ** 2) / 2)
        ideal = posterior @ codes / posterior.sum(axis=1, keepdims=True)
        errors.append(density @ ((ideal - code) ** 2).mean(axis=1) / density.sum())
    return float(np.mean(errors))
