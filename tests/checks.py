"""Comparisons that many tests make."""

import numpy as np


def assert_mean(values, expected, se=0.0, rounding=0.0):
    """Within 4 combined standard errors, plus the reference's rounding. A NaN fails."""
    values = np.asarray(values, float)
    assert np.isfinite(values).all(), f"{np.sum(~np.isfinite(values))} of {values.size} values are not finite."
    combined = np.hypot(values.std(ddof=1) / np.sqrt(values.size), se)
    assert abs(values.mean() - expected) <= 4 * combined + rounding, (values.mean(), expected, combined)


def cosines(first, second):
    return (first * second).sum(axis=-1) / np.linalg.norm(first, axis=-1) / np.linalg.norm(second, axis=-1)
