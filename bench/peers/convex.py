"""Logistic regression and the soft margin, in batched NumPy and in scikit-learn. The classes are of equal size."""

import numpy as np
import sklearn


def with_sklearn(estimator, model, replicates):
    planes = []
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        for block in model.blocks(replicates):
            for X in block:
                estimator.fit(X, model.y)
                planes.append((estimator.coef_[0], estimator.intercept_[0]))
    return model.errors(*map(np.array, zip(*planes, strict=True)))


def logistic_with_numpy(model, replicates, ridge=1.0):
    """Full Newton steps, with no line search, until no set of the block moves a coefficient by over 1e-6."""
    errors, penalty = [], np.append(np.full(model.p, ridge), 0.0)
    for X in model.blocks(replicates):
        design = np.concatenate([X, np.ones((*X.shape[:2], 1))], axis=2)
        columns = np.ascontiguousarray(design.mT)
        coefficients, step = np.zeros((len(X), 1, model.p + 1)), np.inf
        while np.abs(step).max() > 1e-6:
            chances = 1 / (1 + np.exp(-coefficients @ columns))
            hessian = (columns * (chances * (1 - chances))) @ design + np.diag(penalty)
            step = np.linalg.solve(hessian, ((model.y - chances) @ design - penalty * coefficients).mT).mT
            coefficients += step
        errors.append(model.errors(coefficients[:, 0, :-1], coefficients[:, 0, -1]))
    return np.concatenate(errors)
