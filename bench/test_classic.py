import pytest
from peers import classic, linear
from peers.gaussian import Model
from racing import Side, assert_agree, seconds_per_normal

import fastslp as fs
from fastslp.sources._source import FRESH_ROWS

SHAPES = pytest.mark.parametrize(("size", "p"), [(20, 5), (50, 20)])
SKLEARN = {
    "lda": linear.fisher_with_sklearn,
    "diagonal": classic.diagonal_with_sklearn,
    "naive-bayes": classic.naive_bayes_with_sklearn,
    "qda": classic.qda_with_sklearn,
    "friedman:pooling=0,shrinkage=0.5": lambda model, replicates: classic.qda_with_sklearn(model, replicates, 0.5),
}


@pytest.fixture
def contest(race, size, p):
    """contest(rule, many, peers, target): each peer is a function of a model and replicates, with their number."""
    source = fs.Gaussian.spherical(p, 2)

    def run(rule, many, peers, target, **options):
        def ours():
            return fs.learning_curve(source, [rule], [size], replicates=many, seed=1, workers=1)["error"].squeeze()

        sides = {name: Side(lambda f=f, few=few: f(Model(source, size), few), few) for name, (f, few) in peers.items()}
        assert_agree(*race(f"{rule}, N = {size}, p = {p}", Side(ours, many), sides, target=target, **options))

    return run


@SHAPES
@pytest.mark.parametrize("rule", SKLEARN)
def test_beside_sklearn(contest, rule, p):
    contest(rule, 100_000 // p, {"scikit-learn": (SKLEARN[rule], 100)}, 20)


@SHAPES
def test_qda_beside_numpy(contest, p):
    contest("qda", 100_000 // p, {"NumPy": (classic.qda_with_numpy, 20_000 // p)}, 3)


@SHAPES
def test_friedman_with_leave_one_out(contest, p):
    """Ours tries 25 pairs. scikit-learn has no pooling, and tries 5."""
    contest("friedman", 10_000 // p, {"scikit-learn": (classic.friedman_with_sklearn, 2)}, 20, rounds=2)


@SHAPES
def test_knn(contest, size, p):
    peers = {
        f"scikit-learn, {name}": (lambda *job, name=name: classic.knn_with_sklearn(*job, FRESH_ROWS, name), 15)
        for name in ("brute", "kd_tree")
    }
    draws = 2 * (FRESH_ROWS + size) * p * seconds_per_normal()
    contest("knn", 400, peers, 20, flops=2 * FRESH_ROWS * 2 * size * p, bare=draws, rounds=25)
