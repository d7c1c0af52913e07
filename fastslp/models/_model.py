"""One fit to all of a table's rows, as the estimators and the commands `fit` and `predict` share it."""

from fastslp._core.arrays import Floats, Integers
from fastslp._core.errors import InputError
from fastslp._core.parts import Fit
from fastslp._core.sets import Sets
from fastslp.rules._fit import fit_own_sets, on_rows, why_no_fit
from fastslp.rules._learner import Learner
from fastslp_kernels.base import status


def fit_model(learner: Learner, sets: Sets) -> Fit:
    """Raises if there is no fit."""
    fit = fit_own_sets(learner, sets)
    if (code := int(fit.status[0])) != status.DONE:
        why = why_no_fit(learner, sets, fit, code)
        raise InputError(f"{learner} has no fit to {sets.n} rows of {sets.p} feature(s): {why}.")
    return fit


def decisions(fit: Fit, X: Floats) -> Floats:
    """For two classes [row], positive for the second. For more, [row, class], largest for the class predicted."""
    scores: Floats = on_rows(fit.scores, X)[0]
    return scores[0] if len(scores) == 1 else scores.T


def predictions(fit: Fit, X: Floats) -> Integers:
    classes: Integers = on_rows(fit.classify, X)[0]
    return classes
