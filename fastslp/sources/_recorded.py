"""A Gaussian model from what a result records of it."""

from collections.abc import Mapping
from typing import Any

from fastslp.sources._covariance import Blocks
from fastslp.sources._gaussian import Gaussian


def recorded_model(record: Mapping[str, Any], features: int | None = None) -> Gaussian:
    """The clean classes of a record that has one covariance, in all their features or the first so many."""
    kept, covariance = slice(features), record["covariance"]
    model = Gaussian(record["means"][:, kept], covariance[(kept,) * covariance.ndim])
    if "block" in record:
        model._covariances = [Blocks(covariance[kept], covariance[kept], record["block"], record["rho"])]
    return model
