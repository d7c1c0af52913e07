"""Learning curves of the classical rules, in batched NumPy and in scikit-learn."""

import numpy as np
import sklearn
from sklearn.covariance import EmpiricalCovariance
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.neighbors import NearestCentroid


def _moments(model, X):
    classes = X.reshape(len(X), 2, model.size, model.p)
    means = classes.mean(axis=2)
    classes -= means[:, :, None]
    return X.mT @ X / (2 * model.size - 2), means[:, 1] - means[:, 0], means.mean(axis=1)


def fisher_with_numpy(model, replicates):
    errors = []
    for X in model.blocks(replicates):
        covariance, difference, midpoint = _moments(model, X)
        weights = np.linalg.solve(covariance, difference[..., None])[..., 0]
        errors.append(model.errors(weights, -np.vecdot(weights, midpoint)))
    return np.concatenate(errors)


def fisher_with_sklearn(model, replicates):
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        fits = [
            LinearDiscriminantAnalysis(solver="lsqr").fit(X, model.y)
            for block in model.blocks(replicates)
            for X in block
        ]
    return model.errors(np.array([fit.coef_[0] for fit in fits]), np.array([fit.intercept_[0] for fit in fits]))


def ridges_with_numpy(model, replicates, ridges):
    errors = []
    for X in model.blocks(replicates):
        covariance, difference, midpoint = _moments(model, X)
        values, vectors = np.linalg.eigh(covariance)
        weights = (difference[:, None] @ vectors / (values[:, None] + ridges[:, None])) @ vectors.mT
        errors.append(model.errors(weights, -np.vecdot(weights, midpoint[:, None])))
    return np.concatenate(errors).T


def _pseudo_fisher(X, y, test):
    means = X.reshape(2, -1, X.shape[1]).mean(axis=1)
    precision = EmpiricalCovariance(assume_centered=True).fit(X - means[y]).precision_
    return (test - means.mean(axis=0)) @ (precision @ (means[1] - means[0])) > 0


def table_curves_with_sklearn(X, y, sizes, replicates, ridge):
    """Euclidean, pseudo-Fisher and RDA errors, [rule, size, replicate].

    With equal classes, ridge regression on the labels has RDA's direction and threshold, and is far faster than
    shrinkage LDA. LDA's solvers are wrong on a singular covariance, so pseudo-Fisher takes the covariance estimator's.
    """
    generator, errors = np.random.default_rng(1), np.empty((3, len(sizes), replicates))
    members = [np.flatnonzero(y == k) for k in (0, 1)]
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        for i, r in np.ndindex(len(sizes), replicates):
            chosen = np.concatenate([generator.choice(rows, sizes[i], replace=False) for rows in members])
            rest = np.delete(np.arange(y.size), chosen)
            learning, test = (X[chosen], y[chosen]), X[rest]
            predictions = [
                NearestCentroid().fit(*learning).predict(test),
                _pseudo_fisher(*learning, test),
                Ridge(alpha=ridge * (chosen.size - 2), solver="cholesky").fit(*learning).predict(test) > 0.5,
            ]
            errors[:, i, r] = [
                (np.bincount(y[rest], one != y[rest]) / np.bincount(y[rest])).mean() for one in predictions
            ]
    return errors


def wishart_with_numpy(p, dof, replicates):
    generator, moments = np.random.Generator(np.random.SFC64(1)), []
    for start in range(0, replicates, 4):
        Z = generator.standard_normal((min(4, replicates - start), dof, p))
        x = np.linalg.eigvalsh(Z @ Z.mT)
        moments.append([values.mean(axis=1) for values in (x, x * x, 1 / x, 1 / (x * x))])
    return np.concatenate(moments, axis=1)
