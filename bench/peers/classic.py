"""Expected errors of the statistical classifiers on two spherical classes, in scikit-learn and in batched NumPy.

A peer fits with its library and then scores in batched NumPy, by formula wherever there is one.
"""

import numpy as np
import sklearn
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV, LeaveOneOut
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

# The midpoint rule for Imhof's integral, in units of the score's spread. It is good to about 0.001, where fastslp has
# nine digits, and costs less than the fresh rows that would be as good.
_STEP = 0.4
_POINTS = _STEP * (np.arange(32) + 0.5)


def _fits(estimator, model, replicates):
    """The fitted copies of an estimator, a block at a time."""
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        for block in model.blocks(replicates):
            yield [estimator().fit(X, model.y) for X in block]


def _positive_chances(v, b, c):
    t = _POINTS / np.sqrt((2 * v * v + b * b).sum(axis=-1, keepdims=True))
    slope = 2 * t[..., None] * v[..., None, :]
    size = 1 + slope * slope
    shift = (b * b)[..., None, :] / size
    angle = t * c[..., None] + (np.arctan(slope).sum(axis=-1) - t * t * np.vecdot(shift, slope)) / 2
    height = np.exp(-t * t * shift.sum(axis=-1) / 2) / np.sqrt(np.sqrt(size.prod(axis=-1)))
    return 0.5 + (np.sin(angle) * height) @ (_STEP / np.pi / _POINTS)


def _quadratic_errors(model, means, precisions, log_determinants):
    """`precisions` is [replicate, class, p, p], or the diagonals."""
    offsets = model.means - means[:, :, None]
    pulls = offsets @ precisions if precisions.ndim == 4 else offsets * precisions[:, :, None]
    levels = np.vecdot(pulls, offsets) + log_determinants[..., None]
    v, b = (precisions[:, 0] - precisions[:, 1]) / 2, pulls[:, 0] - pulls[:, 1]
    if precisions.ndim == 4:
        v, axes = np.linalg.eigh(v)
        b = b @ axes
    chances = _positive_chances(v[:, None], b, (levels[:, 0] - levels[:, 1]) / 2)
    return (chances[:, 0] + 1 - chances[:, 1]) / 2


def diagonal_with_sklearn(model, replicates):
    fits = [fit for block in _fits(GaussianNB, model, replicates) for fit in block]
    means, variances = np.array([fit.theta_ for fit in fits]), np.array([fit.var_ for fit in fits])
    weights = (means[:, 1] - means[:, 0]) / variances.mean(axis=1)
    return model.errors(weights, -np.vecdot(weights, means.mean(axis=1)))


def naive_bayes_with_sklearn(model, replicates):
    errors = []
    for fits in _fits(GaussianNB, model, replicates):
        means, variances = np.array([fit.theta_ for fit in fits]), np.array([fit.var_ for fit in fits])
        variances *= model.size / (model.size - 1)
        errors.append(_quadratic_errors(model, means, 1 / variances, np.log(variances).sum(axis=2)))
    return np.concatenate(errors)


def _discriminant_errors(model, fits):
    means, axes, variances = (
        np.array([getattr(fit, name) for fit in fits]) for name in ("means_", "rotations_", "scalings_")
    )
    return _quadratic_errors(model, means, axes / variances[:, :, None] @ axes.mT, np.log(variances).sum(axis=2))


def _shrunken(shrinkage):
    return QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=shrinkage)


def qda_with_sklearn(model, replicates, shrinkage=None):
    """With a shrinkage, this is Friedman's rule without pooling, which scikit-learn lacks."""
    estimator = (lambda: _shrunken(shrinkage)) if shrinkage else QuadraticDiscriminantAnalysis
    return np.concatenate([_discriminant_errors(model, fits) for fits in _fits(estimator, model, replicates)])


def friedman_with_sklearn(model, replicates):
    """Chooses the shrinkage by leaving out each row. A tie goes to the first, so the largest leads."""

    def search():
        return GridSearchCV(_shrunken(None), {"shrinkage": [1, 0.75, 0.5, 0.25, 0]}, cv=LeaveOneOut())

    fits = [fit.best_estimator_ for block in _fits(search, model, replicates) for fit in block]
    return _discriminant_errors(model, fits)


def knn_with_sklearn(model, replicates, fresh, algorithm):
    """On `fresh` new rows of each class for each set."""
    generator, errors = np.random.Generator(np.random.SFC64(2)), []
    means, y = np.repeat(model.means, fresh, axis=0), np.repeat([0, 1], fresh)
    for fits in _fits(lambda: KNeighborsClassifier(3, algorithm=algorithm), model, replicates):
        errors += [np.mean(fit.predict(generator.standard_normal(means.shape) + means) != y) for fit in fits]
    return np.array(errors)


def qda_with_numpy(model, replicates):
    errors = []
    for X in model.blocks(replicates):
        classes = X.reshape(len(X), 2, model.size, model.p)
        means = classes.mean(axis=2)
        classes -= means[:, :, None]
        covariances = classes.mT @ classes / (model.size - 1)
        errors.append(_quadratic_errors(model, means, np.linalg.inv(covariances), np.linalg.slogdet(covariances)[1]))
    return np.concatenate(errors)
