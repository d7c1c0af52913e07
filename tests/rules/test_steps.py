import numpy as np
import pytest
from checks import assert_mean
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import f_classif

import fastslp as fs

C = fs.Gaussian.named("C")
RULES = ["euclidean:transform=zscore", "fisher", "pseudo-fisher", "rda:transform=zscore", "perceptron-cv"]
RULES += ["euclidean:transform=whiten", "least-squares", "min-error", "robust", "rda", "perceptron"]


@given(st.lists(st.integers(2, 9), min_size=2, max_size=4), st.integers(1, 19), st.sampled_from([0, 1e9]), st.data())
def test_select_keeps_the_largest_f_ratios(counts, p, offset, data):
    y, k = np.repeat(np.arange(len(counts)), counts), data.draw(st.integers(1, p))
    X = np.random.default_rng(p).normal(size=(y.size, p)) + offset
    kept = np.sort(np.argsort(-f_classif(X - offset, y)[0])[:k])
    found, expected = fs.fit(f"euclidean:select={k}", X, y), fs.fit("euclidean", X[:, kept], y)
    np.testing.assert_array_equal(found.weights[..., kept], expected.weights)
    assert not np.delete(found.weights, kept, axis=-1).any()
    np.testing.assert_array_equal(found.predict(X), expected.predict(X[:, kept]))


def test_the_earlier_column_wins_a_tie_and_a_constant_comes_last():
    X, y = C.draw(6, seed=1)
    X = np.column_stack([np.full(12, 0.1), X[:, 1], 3 * X[:, 0], X[:, 0], 7 * X[:, 0]])
    assert np.flatnonzero(fs.fit("euclidean:select=2", X, y).weights).tolist() == [2, 3]
    assert np.flatnonzero(fs.fit("euclidean:select=4", X, y).weights).tolist() == [1, 2, 3, 4]
    assert np.flatnonzero(fs.fit("euclidean:features=2,select=1", X, y).weights).tolist() == [1]


def test_the_first_features_have_the_exact_error_of_the_smaller_model():
    result = fs.learning_curve(C, ["fisher:features=4"], [5], replicates=3000, seed=1)
    assert_mean(
        result["error"][0, 0], fs.theory.expected_error(fs.Gaussian(C.means[:, :4], C.covariance[:4, :4]), "fisher", 5)
    )
    assert np.isnan(fs.learning_curve(C, ["euclidean:select=4"], [5], replicates=1, seed=1)["theory"]).all()


def test_selection_learns_nothing_from_noise():
    tables = (fs.Dataset(*fs.Gaussian.spherical(300, 0).draw(10, seed=seed)) for seed in range(60))
    assert_mean(
        [fs.learning_curve(one, ["rda:select=5"], [8], replicates=10, seed=1)["error"].mean() for one in tables], 0.5
    )


def test_a_trajectory_follows_the_selected_features():
    asked = {"sizes": [8], "keep": ["weights"], "replicates": 5, "seed": 1}
    rule = "perceptron:select=3,iterations=10,start=fisher"
    path, curve = fs.trajectory(C, [rule], **asked), fs.learning_curve(C, [rule], **asked)
    np.testing.assert_allclose(path["weights"][0, 0, -1], curve["weights"][0, 0])
    np.testing.assert_allclose(path["final_error"], curve["error"])


def errors(X, y):
    return fs.learning_curve(fs.Dataset(X, y), RULES, [12], replicates=10, seed=1)["error"]


@pytest.mark.parametrize("odd", [[], [0]], ids=["throughout", "but for one row"])
def test_a_constant_has_no_rounding_to_learn_from(odd):
    X, y = fs.Gaussian.spherical(3, 2).draw(30, seed=1)
    noisy, clean = np.where(np.random.default_rng(1).random(60) < 0.5, 0.3, 0.1 + 0.2), np.full(60, 0.3)
    noisy[odd] = clean[odd] = 0.7
    with pytest.warns(fs.NoFitWarning):
        np.testing.assert_array_equal(errors(np.c_[X, noisy], y), errors(np.c_[X, clean], y))
    assert fs.fit("euclidean:transform=zscore", np.c_[X, noisy][1:], y[1:]).weights[3] == 0


def test_small_units_give_the_same_errors_until_they_are_refused():
    X, y = fs.Gaussian.spherical(3, 3).draw(30, seed=1)
    np.testing.assert_array_equal(errors(X * 2.0**-228, y)[:-1], errors(X, y)[:-1])
    hidden = np.c_[X, X[:, 0] * 1e-200]
    hidden[0, 3] = -999
    for tiny in (X * 1e-200, X * 1e-160, X * [1, 1e-200, 1], hidden):
        for attempt in (errors, lambda X, y: fs.fit("euclidean:transform=whiten", X, y)):
            with pytest.raises(fs.InputError, match=r"Feature .* varies by only about .*; rescale it"):
                attempt(tiny, y)
    with pytest.raises(fs.InputError, match="has a variance of 1e-300"):
        fs.learning_curve(fs.Gaussian([[0], [1e-150]], [1e-300]), ["fisher"], [5])


@pytest.mark.parametrize("spread", [1e-140, 1e-155, 1e-160, 1e-200])
@pytest.mark.parametrize("p", [3, 40])
def test_whitening_survives_classes_that_hardly_vary(spread, p):
    X, y = fs.Gaussian.spherical(p, 0).draw(9, seed=1)
    X = np.where(y[:, None] == 1, 1.0, X * spread)
    np.testing.assert_array_equal(fs.fit("euclidean:transform=whiten", X[4:], y[4:]).predict(X), y)
