import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris, load_wine
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import fastslp as fs
from fastslp.estimators import NetworkClassifier, RuleClassifier, SLPClassifier, SLPClassifierCV

ESTIMATORS = [SLPClassifier(), SLPClassifierCV(), RuleClassifier("rda"), NetworkClassifier(iterations=100)]
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda one: type(one).__name__)


def blobs(counts, p=4, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    return rng.normal(size=(len(counts), p))[y] + rng.normal(size=(len(y), p)), y


@parametrize_with_checks(ESTIMATORS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@each_estimator
def test_feature_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@each_estimator
def test_pipeline_with_named_features_and_three_text_labels(estimator):
    wine = load_wine(as_frame=True)
    y = pd.Series(["barolo", "grignolino", "barbera"])[wine.target]
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), clone(estimator))
    pipeline.set_params(**{name: 0 for name in pipeline.get_params() if name.endswith("random_state")})
    assert cross_val_score(pipeline, wine.data, y, cv=3, error_score="raise").mean() > 0.9
    fitted = pipeline.fit(wine.data, y)[-1]
    assert list(fitted.feature_names_in_) == wine.feature_names
    assert list(fitted.classes_) == ["barbera", "barolo", "grignolino"]


def test_grid_searches_reach_the_options():
    X, y = load_iris(return_X_y=True)
    search = GridSearchCV(SLPClassifier(), {"iterations": np.array([1, 100]), "growth": [1.03]}).fit(X, y)
    assert search.best_estimator_.rule_ == fs.rules.Perceptron(iterations=100, growth=1.03, balance=True)
    search = GridSearchCV(RuleClassifier(), {"rule": ["euclidean", fs.rules.Fisher()]}).fit(X, y)
    assert search.best_params_ == {"rule": fs.rules.Fisher()}


@pytest.mark.parametrize(
    ("estimator", "rule"),
    [
        (SLPClassifier(), "perceptron:balance=on"),
        (SLPClassifierCV(), "perceptron-cv"),
        (SLPClassifierCV(feature_transform="centre", iterations=40), "perceptron-cv:transform=centre,iterations=40"),
        (SLPClassifier(init=1, targets=(-0.8, 0.8), random_state=5), "perceptron:balance=on,init=1,targets=-0.8/0.8"),
        (RuleClassifier(), "perceptron-cv"),
        (RuleClassifier("perceptron"), "perceptron:balance=on"),
        (RuleClassifier("perceptron:balance=off"), "perceptron"),
        (RuleClassifier(fs.rules.Perceptron(balance=False)), "perceptron"),
    ],
)
def test_weights_are_those_of_the_rule(estimator, rule):
    X, y = blobs([30, 9])
    fitted, expected = clone(estimator).fit(X, y), fs.fit(rule, X, y, seed=5)
    np.testing.assert_array_equal(fitted.coef_, [expected.weights])
    np.testing.assert_allclose(fitted.decision_function(X), X @ expected.weights + expected.bias)


def test_network_defaults_are_those_of_the_rule():
    assert NetworkClassifier()._rule() == fs.rules.Network()


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_votes_and_their_ties_go_as_in_a_study(scale):
    X, y = blobs([8] * 5, p=3)
    new = np.random.default_rng(1).normal(size=(20_000, 3)) * scale
    fitted = RuleClassifier("fisher").fit(X * scale, y)
    votes = np.sort(fitted.decision_function(new).round(), axis=1)
    assert (votes.sum(axis=1) == 10).all() and (votes[:, -1] == votes[:, -2]).sum() > 20
    np.testing.assert_array_equal(fitted.predict(new), fs.fit("fisher", X * scale, y).predict(new))


def test_euclidean_votes_find_the_nearest_mean():
    X, y = blobs([5, 20, 9, 12])
    np.testing.assert_array_equal(
        RuleClassifier("euclidean").fit(X, y).predict(X), NearestCentroid().fit(X, y).predict(X)
    )


@each_estimator
def test_priors_are_equal(estimator):
    rng = np.random.default_rng(2)
    y = np.repeat([0, 1], [4000, 400])
    estimator = clone(estimator).set_params(**{name: 0 for name in estimator.get_params() if name == "random_state"})
    fitted = estimator.fit((rng.normal(size=y.size) + 2 * y - 1)[:, None], y)
    # The classes' shares would put the boundary at log(10) / 2 = 1.15.
    assert fitted.predict([[-0.4], [0.4]]).tolist() == [0, 1]


def test_the_iteration_kept_is_reported():
    X, y = blobs([20, 20])
    chosen = SLPClassifierCV().fit(X, y)
    again = SLPClassifier(feature_transform="zscore", growth=1.03, iterations=int(chosen.stopped_at_)).fit(X, y)
    assert chosen.stopped_at_ == again.stopped_at_ < 300
    np.testing.assert_allclose(chosen.coef_, again.coef_)


def test_a_drawn_seed_repeats_the_fit():
    X, y = blobs([10, 10])
    first, other = (NetworkClassifier(iterations=20).fit(X, y) for _ in range(2))
    again = NetworkClassifier(iterations=20, random_state=first.seed_).fit(X, y)
    np.testing.assert_array_equal(again.decision_function(X), first.decision_function(X))
    assert not np.array_equal(other.decision_function(X), first.decision_function(X))


@pytest.mark.parametrize(
    ("estimator", "counts", "message"),
    [
        (RuleClassifier("rda:ridge=oracle"), [9, 9], "oracle"),
        (SLPClassifier(stop="oracle"), [9, 9], "oracle"),
        (SLPClassifier(start="rda:ridge=oracle"), [9, 9], "oracle"),
        (RuleClassifier("fisher"), [2, 2, 9], "at least 6 rows"),
        (RuleClassifier("max-margin"), [200, 200], "not separable"),
        (SLPClassifierCV(), [9, 1], "2 rows of each class"),
        (SLPClassifier(activation="linear", step=100, iterations=1000), [9, 9], "diverged"),
        (RuleClassifier("fischer"), [9, 9], "did you mean 'fisher'"),
        (SLPClassifier(iterations=0), [9, 9], "iterations"),
        (NetworkClassifier(-1), [9, 9], "hidden size"),
        (NetworkClassifier(random_state=-1), [9, 9], "seed"),
    ],
)
def test_refusals_give_the_reason(estimator, counts, message):
    with pytest.raises(fs.InputError, match=message):
        estimator.fit(*blobs(counts))


@each_estimator
def test_a_failed_fit_leaves_no_model(estimator):
    X, y = blobs([9, 9])
    fitted = clone(estimator).fit(X, y)
    with pytest.raises(fs.InputError, match="no fit"):
        fitted.fit(np.ones_like(X), y)
    with pytest.raises(NotFittedError):
        fitted.predict(X)
