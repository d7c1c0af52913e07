import csv
from importlib import resources

import pytest

from fastslp import Gaussian, theory

TABLE = list(csv.DictReader(resources.files("fastslp.papers").joinpath("table1.csv").read_text().splitlines()))


@pytest.mark.filterwarnings("ignore::fastslp.TheoryWarning")
@pytest.mark.parametrize(
    ("rule", "cells", "from_print"),
    [("euclidean", 50, 0.01), ("fisher", 35, 0.01), ("gibbs", 50, 0.031), ("gibbs:prior=euclidean", 50, 0.14)],
)
def test_table_1(rule, cells, from_print):
    rows = [row for row in TABLE if row["rule"] == rule]
    assert len(rows) == cells
    for row in rows:
        source, size = Gaussian.spherical(p=int(row["p"]), delta=float(row["delta"])), int(row["size"])
        kappa = theory.kappa(source, rule, size)
        assert kappa == pytest.approx(float(row["kappa_exact"]), rel=1e-4)
        assert kappa == pytest.approx(float(row["kappa_printed"]), rel=from_print)
        if row["kappa_paper_approximation"]:
            kappa = theory.kappa(source, rule, size, method="paper")
            assert kappa == pytest.approx(float(row["kappa_paper_approximation"]), rel=1e-3)
            assert kappa == pytest.approx(float(row["kappa_printed"]), rel=0.015)
        elif rule == "gibbs":
            kappa = theory.kappa(source, rule, size, method="paper")
            assert kappa == pytest.approx(float(row["kappa_exact"]), rel=0.17)


@pytest.mark.parametrize(
    ("source", "rule", "printed", "asymptotic"),
    [
        (Gaussian.spherical(p=20, delta=3.7616), "euclidean", {15: 0.0469, 25: 0.0400, 40: 0.0362}, 0.0422),
        (Gaussian.named("C"), "fisher", {15: 0.1094, 25: 0.0441, 40: 0.0259, 80: 0.0163}, 0.1025),
    ],
)
def test_worked_numbers_come_from_the_finite_form(source, rule, printed, asymptotic):
    finite = {size: theory.expected_error(source, rule, size, method="paper-finite") for size in printed}
    assert finite == pytest.approx(printed, abs=2e-4)
    assert theory.expected_error(source, rule, 15, method="paper") == pytest.approx(asymptotic, abs=5e-5)


def test_eq_7():
    source = Gaussian.spherical(p=20, delta=4.653)
    assert theory.expected_error(source, "pseudo-fisher", 5, method="paper") == pytest.approx(0.2128, abs=5e-5)
    assert theory.expected_error(source, "pseudo-fisher", 5) == pytest.approx(0.1802, abs=5e-5)


def test_eq_8_starts_from_eq_6_with_the_slope_of_the_approximation():
    source, size, ridge = Gaussian.named("C"), 40, 1e-3

    def gain(method):
        at_zero = theory.expected_error(source, "rda:ridge=1e-12", size, method=method)
        return 1 - theory.expected_error(source, f"rda:ridge={ridge}", size, method=method) / at_zero

    assert theory.expected_error(source, "rda:ridge=1e-12", size, method="paper") == pytest.approx(
        theory.expected_error(source, "fisher", size, method="paper")
    )
    assert gain("paper") == pytest.approx(gain("approximate"), rel=0.05)
