"""A scikit-learn classifier as a rule of a learning curve."""

from typing import Any, ClassVar

import numpy as np

from fastslp._core.arrays import Array
from fastslp._core.errors import InputError
from fastslp._core.sets import Sets, labels_of
from fastslp._core.stopping import check_stop
from fastslp.rules._rule import Rule, Setting
from fastslp.sources._dataset import Dataset
from fastslp.sources._gaussian import Gaussian
from fastslp.sources._source import Source
from fastslp_kernels.base import status

FRESH_ROWS = 2000  # Per class and replicate, to score on a Gaussian model: a foreign rule need not be linear.


class ForeignRule(Rule):
    name: ClassVar[str] = "estimator"
    estimator: Any

    def __str__(self) -> str:
        return " ".join(repr(self.estimator).split())

    def _resolved(self) -> dict[str, Any]:
        return {"name": self.name, "estimator": str(self)}

    def _check(self, setting: Setting) -> None:
        from sklearn.base import BaseEstimator, is_classifier

        if not isinstance(self.estimator, BaseEstimator) or not is_classifier(self.estimator):
            raise InputError(f"{self} is not a scikit-learn classifier; give an instance of one, such as SVC().")

    def class_errors(self, source: Source, sets: Sets) -> tuple[Array, Array]:
        """The errors [replicate, class], and each replicate's status."""
        errors, codes = np.full((len(sets), len(sets.counts)), np.nan), np.full(len(sets), status.DONE, np.int8)
        for r in range(len(sets)):
            check_stop()
            X, y = _test_rows(source, sets, r)
            try:
                wrong = self._seeded(sets, r).fit(sets.rows[r, :, : sets.p].copy(), sets.labels).predict(X) != y
            except ValueError as error:
                if type(error).__name__ == "InvalidParameterError":
                    raise InputError(f"{self}: {error}") from None
                codes[r] = status.ESTIMATOR_FAILED
            else:
                errors[r] = np.bincount(y, wrong) / np.bincount(y)
        return errors, codes

    def _seeded(self, sets: Sets, r: int) -> Any:
        from sklearn.base import clone

        estimator, state = clone(self.estimator), (sets.key("estimator") + sets.first + r) % 2**32
        unset = [
            name for name, value in estimator.get_params().items() if name.endswith("random_state") and value is None
        ]
        return estimator.set_params(**dict.fromkeys(unset, state))


def _test_rows(source: Source, sets: Sets, r: int) -> tuple[Array, Array]:
    if isinstance(source, Gaussian):
        counts = (FRESH_ROWS,) * len(sets.counts)
        return source._sampler.draw(counts, sets.seed, sets.first + r, 1, "test")[0, :, : sets.p], labels_of(counts)
    assert isinstance(source, Dataset) and sets.chosen is not None
    return np.delete(source.X, sets.chosen[r], axis=0), np.delete(source.y, sets.chosen[r])
