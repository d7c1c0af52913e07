"""The quick reproduction, and its verdicts: the agreements, and the differences that docs/reproduction.md lists."""

import csv
from collections import Counter

import pytest

import fastslp as fs
from fastslp.cli import main
from fastslp.papers._catalogue import EXPERIMENTS

pytestmark = pytest.mark.reproduction

# An experiment, and words that pick out some of its claims.
AGREEMENTS = [
    ("fig1", ""),
    ("worked-numbers", "Model C's"),
    ("worked-numbers", "by the finite form"),
    ("fig2", "Fisher's rule"),
    ("fig2", "peaks at"),
    ("gamma", "a small simulation"),
    ("fig3", ""),
    ("table1", "Kappa of euclidean"),
    ("table1", "Kappa of fisher"),
    ("table1", "normal approximation"),
    ("exponents", "S of fisher"),
    ("fig4", "falls as the margin grows"),
    ("fig4", "at a margin of 2"),
    ("fig5", "head for"),
    ("fig6", "favour the Euclidean"),
    ("fig6", "give a peak"),
    ("whitening", "D2"),
    ("whitening", "After whitening"),
    ("fig7", ""),
    ("fig8", "dramatically"),
    ("past-fisher", "pays"),
    ("networks", "FPE rises with h"),
    ("networks", "h = 2 is best"),
]
DIFFERENCES = [
    ("worked-numbers", "N = 15, by Eq"),
    ("fig2", "by the exact error"),
    ("gamma", "Gamma at"),
    ("table1", "Eq 9"),
    ("table1", "prior=euclidean at delta = 2.56, N/p = 0.6"),
    ("exponents", "delta = 2.56"),
    ("fig4", "at a margin of 0.8"),
    ("fig5", "They arrive there"),
    ("fig8", "random-prior theory"),
    ("networks", "h = 4 is best at 600"),
    ("networks", "unbiased"),
]
# These differ in part, or only by a little, so a quick run may or may not show it.
MAY_DIFFER = [
    ("worked-numbers", "by Eq"),
    ("table1", "prior=euclidean"),
    ("table1", "gibbs at delta = 1.68, N/p = 1, by simulation"),
    ("table1", "gibbs at delta = 2.56, N/p = 2, by simulation"),
    ("fig6", "close to the best ridge: perceptron / rda, at N = 14"),
    ("whitening", "D1 at N = 5, by Eq 5"),
    ("networks", "h = 4 is best"),
    ("networks", "So is FPE"),
    ("networks", "Keeping the best weights"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("reproduction")
    with pytest.raises(SystemExit) as stop:
        main(["reproduce", "--quick", "--out", str(out)])
    assert not stop.value.code
    return out


@pytest.fixture(scope="module")
def claims(folder):
    return list(csv.DictReader((folder / "claims.csv").read_text(encoding="utf-8").splitlines()))


def matches(row, experiment, words):
    return row["experiment"] == experiment and words in row["claim"]


def verdicts(claims, experiment, words):
    return Counter(row["verdict"] for row in claims if matches(row, experiment, words))


@pytest.mark.parametrize(("experiment", "words"), AGREEMENTS)
def test_agreement(claims, experiment, words):
    assert set(verdicts(claims, experiment, words)) == {"agrees"}


@pytest.mark.parametrize(("experiment", "words"), DIFFERENCES)
def test_known_difference(claims, experiment, words):
    assert set(verdicts(claims, experiment, words)) == {"differs"}


def test_nothing_else_differs(claims):
    differing = [row for row in claims if row["verdict"] == "differs"]
    assert [row for row in differing if not any(matches(row, *known) for known in DIFFERENCES + MAY_DIFFER)] == []


def test_every_cell_of_table_1_is_judged_by_theory(claims):
    by_theory = [row for row in claims if matches(row, "table1", "by theory")]
    assert len(by_theory) == 185
    assert verdicts(by_theory, "table1", "Kappa of gibbs at") == {"agrees": 50}


def test_one_learning_set_cannot_be_checked(claims):
    assert verdicts(claims, "fig5", "the paper's learning set") == {"not checkable": 1}


@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda one: one.name)
def test_an_experiment_leaves_archives_figures_and_claims(folder, claims, experiment):
    assert {fs.load(path).seed for path in folder.glob(f"{experiment.name}*.h5")} == {1}
    for stem in experiment.figures:
        assert all((folder / f"{stem}.{kind}").stat().st_size > 5000 for kind in ("png", "svg", "pdf"))
    texts = [row["claim"] for row in claims if row["experiment"] == experiment.name]
    assert 0 < len(texts) == len(set(texts))
    assert f'<section id="{experiment.name}">' in (folder / "report.html").read_text(encoding="utf-8")
