"""Error estimators of LDA, as a loop over scikit-learn."""

import numpy as np
from sklearn import config_context
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneOut, StratifiedKFold


def _fit(X, y):
    return LinearDiscriminantAnalysis(solver="lsqr", priors=[0.5, 0.5]).fit(X, y)


def _tested(X, y, splits):
    wrong, times = np.zeros((2, len(y)))
    for learn, test in splits:
        wrong[test] += _fit(X[learn], y[learn]).predict(X[test]) != y[test]
        times[test] += 1
    return np.mean(wrong[times > 0] / times[times > 0])


def _deviations(model, X, generator):
    y, whole, everything = model.y, _fit(X, model.y), np.arange(len(X))
    draws = generator.integers(model.size, size=(100, len(y))) + y * model.size
    own, lacking = 1 - whole.score(X, y), _tested(X, y, ((rows, np.delete(everything, rows)) for rows in draws))
    excess = max(min(lacking, 0.5) - own, 0)
    rate = excess / (0.5 - own) if excess else 0
    plus = 0.368 * own + 0.632 * lacking + excess * 0.368 * 0.632 * rate / (1 - 0.368 * rate)
    estimates = _tested(X, y, LeaveOneOut().split(X)), _tested(X, y, StratifiedKFold(10).split(X, y)), plus
    return np.array(estimates) - model.errors(whole.coef_[0], whole.intercept_[0])


def deviations_with_sklearn(model, replicates):
    """Of leave-one-out, 10-fold and .632+, as [estimator, replicate]."""
    generator = np.random.default_rng(1)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return np.array([_deviations(model, X, generator) for block in model.blocks(replicates) for X in block]).T
