import numpy as np
import pytest
from peers import linear
from peers.gaussian import Model
from racing import Side, assert_agree, seconds_per_normal

import fastslp as fs

ONE_CORE = {"seed": 1, "workers": 1}


def curve(source, rules, sizes, replicates):
    return Side(
        lambda: fs.learning_curve(source, rules, sizes, replicates=replicates, **ONE_CORE)["error"].squeeze(),
        replicates,
    )


@pytest.mark.parametrize(("size", "p", "few"), [(25, 20, 10_000), (100, 50, 1500), (500, 200, 60)])
def test_fisher(race, size, p, few):
    source = fs.Gaussian.spherical(p, 3.76)
    peers = {"NumPy": Side(lambda: linear.fisher_with_numpy(Model(source, size), few), few)}
    job, flops = f"Fisher, N = {size}, p = {p}", 2 * size * p**2 + p**3 / 3
    ours, draws = curve(source, ["fisher"], [size], 8 * few), 2 * size * p * seconds_per_normal()
    assert_agree(*race(job, ours, peers, target=2, flops=flops, bare=draws, family="Fisher (aim 4.5)"))


@pytest.mark.parametrize(("size", "p", "many"), [(25, 20, 80_000), (100, 50, 12_000)])
def test_fisher_beside_sklearn(race, size, p, many):
    source = fs.Gaussian.spherical(p, 3.76)
    peers = {"scikit-learn": Side(lambda: linear.fisher_with_sklearn(Model(source, size), 300), 300)}
    assert_agree(*race(f"Fisher, N = {size}, p = {p}", curve(source, ["fisher"], [size], many), peers, target=30))


def test_twenty_ridges(race):
    source, ridges, size = fs.Gaussian.named("C"), np.geomspace(0.01, 100, 20), 14
    ours = curve(source, [fs.rules.RDA(ridge=ridge) for ridge in ridges], [size], 20_000)
    peers = {"NumPy, one eigh": Side(lambda: linear.ridges_with_numpy(Model(source, size), 4000, ridges), 4000)}
    flops = 2 * size * 3 * 20**2 + 4 * 20**3 / 3 + 20 * 4 * 20**2  # Drawing and scatter, reduction, each ridge.
    draws = 2 * size * 20 * seconds_per_normal()
    assert_agree(*race("RDA at 20 ridges on C, N = 14", ours, peers, target=5, flops=flops, bare=draws))


def test_table_curves(race):
    table = fs.Dataset(*fs.Gaussian.autoregressive(60, 2, 0.7).draw("111+97", seed=1))
    sizes, rules = [3, 5, 10, 15, 20, 31, 40, 60, 80], ["euclidean", "pseudo-fisher", "rda:ridge=1"]
    peers = {"scikit-learn": Side(lambda: linear.table_curves_with_sklearn(table.X, table.y, sizes, 30, 1.0), 30)}
    job = "Three rules on a 208 x 60 table, N = 3 to 80"
    assert_agree(*race(job, curve(table, rules, sizes, 1000), peers, target=25, unit="curve"))


def test_wishart(race):
    def study():
        result = fs.wishart_moments(200, 100, replicates=100_000, **ONE_CORE)
        return np.array([result[name][0, 0] for name in ("eigenvalue", "square", "inverse", "inverse_square")])

    peers = {"NumPy, eigvalsh": Side(lambda: linear.wishart_with_numpy(200, 100, 300), 300)}
    assert_agree(*race("Wishart moments, r = 100, p = 200", Side(study, 100_000), peers, target=100, unit="matrix"))
