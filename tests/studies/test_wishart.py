import numpy as np
import pytest
from scipy import stats

import fastslp as fs


@pytest.mark.parametrize(("p", "dof"), [(20, 1), (20, 9), (5, 30), (200, 100)])
def test_simulation_agrees_with_the_closed_forms(p, dof):
    summary = fs.wishart_moments(p, dof, replicates=50_000, seed=1).summary()
    assert (abs(summary["mean"] - summary["theory"]) < 4 * summary["se"]).all()


@pytest.mark.filterwarnings("ignore::fastslp.TheoryWarning")
@pytest.mark.parametrize(("p", "dof"), [(2, 2), (6, 4)])
def test_the_bidiagonal_model_has_the_law_of_dense_matrices(p, dof):
    Z = np.random.default_rng(1).normal(size=(20_000, dof, p))
    eigenvalues, result = np.linalg.eigvalsh(Z @ Z.mT), fs.wishart_moments(p, dof, replicates=20_000, seed=1)
    for name, order in {"eigenvalue": 1, "square": 2, "inverse": -1, "inverse_square": -2}.items():
        assert stats.ks_2samp(result[name].ravel(), (eigenvalues**order).mean(axis=1)).pvalue > 1e-4


@pytest.mark.filterwarnings("ignore::fastslp.TheoryWarning")
@pytest.mark.parametrize("degrees", [1, 2, 3, 50])
def test_chi_squares(degrees):
    values = fs.wishart_moments(degrees, 1, replicates=100_000, seed=1)["eigenvalue"].ravel()
    assert stats.kstest(values, stats.chi2(degrees).cdf).pvalue > 1e-4


def test_gamma_s_standard_error_is_its_spread_over_studies():
    rows = [fs.wishart_moments(40, 5, replicates=1000, seed=seed).summary().iloc[0] for seed in range(150)]
    ratio = np.std([row["mean"] for row in rows], ddof=1) / np.mean([row["se"] for row in rows])
    assert abs(ratio - 1) < 4 / np.sqrt(2 * 149)


@pytest.mark.filterwarnings("ignore::fastslp.TheoryWarning")
def test_infinite_moments_are_marked():
    result = fs.wishart_moments(20, [14, 18], replicates=500, seed=1)
    summary = result.summary().set_index(["dof", "statistic"])
    assert summary.loc[18, "converges"].tolist() == [False, True, True, True, False]
    assert np.isinf(summary.loc[(18, "gamma"), "theory"]) and np.isfinite(summary.loc[(18, "gamma"), "mean"])
    assert summary.loc[14, "se"].isna().tolist() == [True, False, False, False, True]
    assert "not converging" in result.notes[1]
