import itertools

import naive
import numpy as np
import pytest
from scipy import stats

import fastslp as fs


def numbered(class_sizes, p=3):
    """The first feature is the row's number, in thousandths."""
    y = np.random.default_rng(0).permutation(np.repeat(np.arange(len(class_sizes)), class_sizes))
    X = np.random.default_rng(1).normal(size=(y.size, p)) + y[:, None] / 2
    X[:, 0] = np.arange(y.size) / 1000
    return fs.Dataset(X, y)


def row_numbers(X):
    return (X[..., 0] * 1000).round().astype(int)


def test_a_sorted_table_gives_exactly_n_different_rows_of_each_class():
    values = np.append(np.arange(20), 1000 + np.arange(20))
    X, y = fs.Dataset(values[:, None], values > 100).draw(7, replicates=200, seed=1)
    assert y.tolist() == [0] * 7 + [1] * 7
    assert ((X[..., 0] > 100) == y).all()
    assert all(len(set(rows)) == 14 for rows in X[..., 0])


def test_every_subset_is_equally_likely():
    data = numbered([5, 4])
    chosen = np.sort(row_numbers(data.draw("2+1", replicates=20_000, seed=1)[0]), axis=1)
    counts = np.unique(chosen, axis=0, return_counts=True)[1]
    assert counts.size == 10 * 4
    assert stats.chisquare(counts).pvalue > 1e-4


@pytest.mark.parametrize(("class_sizes", "p"), [((13, 22), 3), ((13, 22, 9), 11), ((9, 9, 9, 10), 2)])
def test_errors_are_those_on_the_other_rows(class_sizes, p):
    data, classes = numbered(class_sizes, p), len(class_sizes)
    result = fs.learning_curve(data, ["euclidean"], [4], replicates=21, seed=3)
    X, y = data.draw(4, replicates=21, seed=3)
    for rows, found in zip(X, result["class_error"][0, 0].T, strict=True):
        pairs = itertools.combinations(range(classes), 2)
        planes = [naive.euclidean(rows[(y == a) | (y == b)], np.repeat([0, 1], 4)) for a, b in pairs]
        rest = np.delete(np.arange(len(data.X)), row_numbers(rows))
        wrong = naive.vote(*zip(*planes, strict=True), data.X[rest], classes) != data.y[rest]
        np.testing.assert_allclose(found, np.bincount(data.y[rest], wrong) / np.bincount(data.y[rest]))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: fs.Dataset([[0], [1]], [1, 1]), "only one class"),
        (lambda: fs.Dataset([[0], [np.inf]], [0, 1]), "inf at index"),
        (lambda: fs.Dataset([[0], [1], [2]], [0, 1, np.nan]), "missing labels"),
        (lambda: fs.Dataset([[0], [1], [2]], ["a", "b", None]), "missing labels"),
        (lambda: fs.Dataset([[0], [1]], [0, 1, 1]), "one label for each"),
        (lambda: fs.Dataset(np.ma.masked_equal([[0], [-999]], -999), [0, 1]), r"nan at index \[1, 0\]"),
        (lambda: fs.Dataset([[0], [1], [2]], np.ma.masked_equal([0, 1, 9], 9)), "missing labels"),
        (lambda: fs.Dataset([0, 1], [0, 1]), "a column for each feature"),
        (lambda: fs.Dataset([["a"], ["b"]], [0, 1]), "real numbers"),
        (lambda: numbered([5, 9]).draw(5), "no row of class 0 to test on.*at most 4"),
        (lambda: numbered([5, 9]).draw("1+2+3"), "3 counts for 2 classes"),
    ],
)
def test_bad_data(make, message):
    with pytest.raises(fs.InputError, match=message):
        make()
