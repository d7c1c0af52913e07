"""A table that makes a figure untrue gets a note, and a sound one does not."""

import numpy as np
import pytest
from sklearn import datasets

from fastslp.sources._soundness import doubts


def notes(X, y, groups=None):
    return doubts(X, y, "abcdefghij"[: y.max() + 1], [f"x{j + 1}" for j in range(X.shape[1])], groups)


def gaussian(rows, p, delta=0.0, seed=0):
    y = np.repeat([0, 1], rows)
    return np.random.default_rng(seed).normal(size=(len(y), p)) + delta * y[:, None], y


@pytest.mark.parametrize(("p", "coarse"), [(30, False), (2, False), (40, True)])
def test_copies(p, coarse):
    X, y = gaussian([40, 10], p)
    X = (X > 0) * 1.0 if coarse else np.column_stack([X, np.where(X[:, 0] > 0, np.nan, 1)])
    rows = np.r_[:40, np.tile(np.r_[40:50], 4)]
    (note,) = notes(X[rows], y[rows])
    assert "30 of the 40 rows of class 'b'" in note and "too low" in note
    assert notes(X[rows], y[rows], groups=rows) == []
    assert notes(X[rows], y[rows], groups=np.arange(80) // 2) == [note]


@pytest.mark.parametrize("code", [-999, 9999, -99.9])
def test_a_code_for_missing_values(code):
    X, y = gaussian(40, 3, 1.5)
    X[[3, 20, 41, 60, 77], [0, 1, 2, 0, 1] if abs(code) > 900 else 0] = code
    X[5, 0] = np.nan
    (note,) = notes(X, y)
    assert "5 cells" in note and note.endswith(f"--missing {code}.")


def test_a_negative_code_among_positive_values():
    X, y = gaussian(40, 3)
    X = np.exp(X + 4)
    X[:4, 1] = -9
    assert "4 cells of feature 'x2'" in notes(X, y)[0]


def test_a_column_that_gives_the_class_away():
    X, y = gaussian(30, 5)
    X[:, 3] = np.sort(X[:, 3])
    X[7, 3] = np.nan
    (note,) = notes(X, y)
    assert "'x4' alone separates" in note
    assert notes(X, y, groups=np.arange(60) // 10) == []  # Three people a side may well differ so.
    X, y = gaussian(8, 5)
    assert "'x6' alone separates" in notes(np.column_stack([X, 2 - y]), y)[0]


def test_chance_separates_a_few_rows_in_one_of_many_columns():
    X, y = gaussian(5, 5000)
    assert (X[:5].max(axis=0) < X[5:].min(axis=0)).any()
    assert notes(X, y) == []


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_well_known_tables_are_sound(name):
    assert notes(*getattr(datasets, f"load_{name}")(return_X_y=True)) == []


def test_sound_tables_seldom_get_a_note():
    """Gaussian columns as they are, rounded, as scores of few values, and as skewed counts."""
    rng, noted = np.random.default_rng(3), 0
    for seed in range(600):
        p = rng.choice([1, 2, 3, 5, 10, 50])
        X, y = gaussian(rng.choice([5, 10, 30, 100], 2), p, rng.uniform(0, 3) / np.sqrt(p), seed)
        X += rng.choice([0, 1]) * rng.normal(size=(len(y), 1))
        noted += bool(notes([X, X.round(1), X.round(), (X > 0) * 1.0, np.exp(X).round()][seed % 5], y))
    assert noted <= 6
