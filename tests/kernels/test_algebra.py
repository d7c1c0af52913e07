import numpy as np
import pytest
from numba import njit

from fastslp_kernels.base.layout import pad, padded, zeros
from fastslp_kernels.data import wishart
from fastslp_kernels.linalg import algebra, cholesky
from fastslp_kernels.rules import perceptron_setup
from fastslp_kernels.rules.perceptron import COLUMNS, GRAM, TRIANGLE

SHAPES = [(1, 1), (3, 5), (8, 8), (13, 9), (7, 33), (70, 41), (41, 70)]


@njit
def products(matrix, p, across, along, square, combined, projected, applied, tiles):
    algebra.add_combination(matrix, across, combined)
    algebra.project(matrix, along, projected)
    algebra.cross_products(matrix, p, square)
    algebra.pack_symmetric(square, tiles)
    algebra.add_symmetric(tiles, along, applied)


@njit
def solve(matrix, p, right, factor, work, out):
    pivots = np.zeros(p, np.int64)
    rank = cholesky.factorise(matrix, p, 1e-12, factor, pivots, work)
    cholesky.solve(factor, pivots, rank, right, work[0], out)
    return rank


@njit
def traces(squares, order):
    out = np.empty(4)
    wishart.traces(squares, order, out)
    return out


@pytest.mark.parametrize(("n", "p"), SHAPES)
def test_products(n, p):
    random = np.random.default_rng(n)
    A, u, v = random.normal(size=(n, p)), random.normal(size=n), random.normal(size=p)
    square, combined, projected, applied = zeros(padded(p), padded(p)), pad(v), pad(u), pad(v)
    products(pad(A), p, u, pad(v), square, combined, projected, applied, zeros(100, 32))
    for found, expected in [
        (combined, v + u @ A),
        (projected, A @ v),
        (square[:p], A.T @ A),
        (applied, v + A.T @ A @ v),
    ]:
        np.testing.assert_allclose(found, pad(expected), atol=1e-11)


@pytest.mark.parametrize(("n", "p"), SHAPES)
def test_cholesky_finds_the_rank_whatever_the_units(n, p):
    random = np.random.default_rng(n)
    units = 10.0 ** random.integers(-9, 9, p)
    A = random.normal(size=(n, p)) * units
    right, out, factor = A.T @ random.normal(size=n), zeros(padded(p)), zeros(p, padded(p))
    rank = solve(pad(A.T @ A), p, pad(right), factor, zeros(3, padded(p)), out)
    assert rank == min(n, p)
    np.testing.assert_allclose(A.T @ A @ out[:p] / units, right / units, atol=1e-9)


@pytest.mark.parametrize("form", [COLUMNS, GRAM, TRIANGLE])
@pytest.mark.parametrize(("n", "p"), [*SHAPES, (200, 200)])
def test_curvature_is_the_largest_eigenvalue(n, p, form):
    random = np.random.default_rng(n)
    X, shares = random.normal(size=(3, n, p)), random.uniform(0.1, 1, n)
    width = padded(n)
    shape = {COLUMNS: (p, width), GRAM: (n, width), TRIANGLE: (width // 8 * (width // 8 + 1), 32)}[form]
    matrix, out = zeros(3, *shape), np.empty(3)
    perceptron_setup.fill_matrices(pad(X), form, zeros(p, width), zeros(width, width), matrix)
    perceptron_setup.curvatures(matrix, form, pad(np.sqrt(shares)), zeros(7, 208), out)
    np.testing.assert_allclose(out, np.linalg.eigvalsh(X.mT * shares @ X)[:, -1], rtol=1e-10)


@pytest.mark.parametrize("order", [1, 2, 11])
def test_bidiagonal_traces(order):
    squares = np.random.default_rng(order).uniform(0.5, 3, 2 * order - 1)
    B = np.diag(np.sqrt(squares[:order])) + np.diag(np.sqrt(squares[order:]), -1)
    eigenvalues = np.linalg.eigvalsh(B @ B.T)
    np.testing.assert_allclose(traces(squares, order), [np.mean(eigenvalues**k) for k in (1, 2, -1, -2)], rtol=1e-10)
