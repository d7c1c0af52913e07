"""One rule's errors at one size, as a learning curve finds them."""

import math
import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastslp._core.arrays import Floats
from fastslp._core.errors import NoFitWarning, OracleWarning, TableWarning, TheoryWarning
from fastslp._core.parts import Source
from fastslp.results._curve import LEAST_VALID_SHARE
from fastslp.rules._learner import Learner
from fastslp.studies._curve import learning_curve
from fastslp_kernels.base import status


@dataclass(frozen=True)
class Effort:
    replicates: int
    seed: int
    workers: int | None
    seconds: float


class Measured(NamedTuple):
    """The errors of the fits that exist. `why_no_fit` is "" if nearly all do, and `ridge` is rda's median choice."""

    errors: Floats
    why_no_fit: str
    ridge: float = math.nan


def measure(source: Source, learner: Learner, size: int, effort: Effort) -> Measured:
    if shortfall := learner.shortfall((size, size), source.p):
        return Measured(np.empty(0), shortfall)
    with warnings.catch_warnings():
        # The plan explains missing fits itself, and only at the sizes that matter.
        for category in (NoFitWarning, OracleWarning, TableWarning, TheoryWarning):
            warnings.simplefilter("ignore", category)
        result = learning_curve(
            source, [learner], [size], replicates=effort.replicates, seed=effort.seed, workers=effort.workers
        )
    codes = result["status"][0, 0]
    valid = codes == status.DONE
    if valid.mean() < LEAST_VALID_SHARE:
        commonest = int(np.bincount(codes[~valid]).argmax())
        share = f" in {1 - valid.mean():.0%} of the learning sets" if valid.any() else ""
        return Measured(np.empty(0), learner.reason(commonest, (size, size), source.p) + share)
    ridge = float(np.median(result["ridge"][0, 0][valid])) if "ridge" in learner.extras else math.nan
    return Measured(result["error"][0, 0][valid], "", ridge)
