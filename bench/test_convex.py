import pytest
from peers import convex
from peers.gaussian import Model
from racing import Side, assert_agree
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import fastslp as fs


def curve(source, rule, size, replicates):
    return Side(
        lambda: fs.learning_curve(source, [rule], [size], replicates=replicates, seed=1, workers=1)["error"].squeeze(),
        replicates,
    )


def peer(estimator, source, size):
    return Side(lambda: convex.with_sklearn(estimator, Model(source, size), 100), 100)


@pytest.mark.parametrize(("size", "p", "many"), [(20, 5, 40_000), (50, 20, 6000)])
def test_logistic(race, size, p, many):
    source, few = fs.Gaussian.spherical(p, 2), many // 4
    peers = {"NumPy, Newton": Side(lambda: convex.logistic_with_numpy(Model(source, size), few), few)}
    assert_agree(*race(f"Logistic, N = {size}, p = {p}", curve(source, "logistic", size, many), peers, target=3))


@pytest.mark.parametrize(("size", "p", "many"), [(20, 5, 40_000), (50, 20, 6000)])
def test_logistic_beside_sklearn(race, size, p, many):
    source = fs.Gaussian.spherical(p, 2)
    peers = {
        f"scikit-learn, {solver}": peer(LogisticRegression(solver=solver), source, size)
        for solver in ("lbfgs", "newton-cholesky")
    }
    assert_agree(*race(f"Logistic, N = {size}, p = {p}", curve(source, "logistic", size, many), peers, target=20))


@pytest.mark.parametrize(("size", "p", "many"), [(20, 5, 10_000), (50, 20, 2500)])
def test_svm(race, size, p, many):
    source = fs.Gaussian.spherical(p, 2)
    peers = {"scikit-learn": peer(SVC(kernel="linear"), source, size)}
    assert_agree(*race(f"SVM, N = {size}, p = {p}", curve(source, "svm", size, many), peers, target=20))
