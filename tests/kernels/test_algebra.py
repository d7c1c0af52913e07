import numpy as np
import pytest
from numba import njit

from fastslp_kernels.base.layout import pad, padded, zeros
from fastslp_kernels.data import wishart
from fastslp_kernels.linalg import algebra, cholesky

SHAPES = [(1, 1), (3, 5), (8, 8), (13, 9), (7, 33), (70, 41), (41, 70)]


@njit
def products(matrix, p, across, along, square, combined, projected):
    algebra.add_combination(matrix, across, combined)
    algebra.project(matrix, along, projected)
    algebra.cross_products(matrix, p, square)


@njit
def multiply(left, right, out):
    algebra.add_product(left, right, out, False)


@njit
def transpose(matrix, out):
    algebra.transpose(matrix, out)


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
    square, combined, projected = zeros(padded(p), padded(p)), pad(v), pad(u)
    products(pad(A), p, u, pad(v), square, combined, projected)
    for found, expected in [
        (combined, v + u @ A),
        (projected, A @ v),
        (square[:p], A.T @ A),
    ]:
        np.testing.assert_allclose(found, pad(expected), atol=1e-11)


@pytest.mark.parametrize("width", range(8, 73, 8))
def test_a_product_of_any_width_gives_each_row_the_bits_that_it_has_alone(width):
    random = np.random.default_rng(width)
    left, right, start = (random.normal(size=shape) for shape in [(7, 70), (70, width), (9, width)])
    together, alone = start.copy(), start.copy()
    multiply(left, right, together[1:-1])
    for i in range(7):
        multiply(left[i : i + 1], right, alone[i + 1 : i + 2])
    np.testing.assert_allclose(together, start + np.pad(left @ right, [(1, 1), (0, 0)]), atol=1e-12)
    np.testing.assert_array_equal(together, alone)


@pytest.mark.parametrize(("n", "p"), SHAPES)
def test_a_transpose_pads_with_zeros_and_stays_in_its_rows(n, p):
    A, out = np.random.default_rng(n).normal(size=(n + 8, p)), np.full((p + 8, padded(n)), 7.0)
    transpose(pad(A)[:n], out[:p])
    np.testing.assert_array_equal(out[:p], pad(A[:n].T))
    assert (out[p:] == 7).all()


@pytest.mark.parametrize(("n", "p"), SHAPES)
def test_cholesky_finds_the_rank_whatever_the_units(n, p):
    random = np.random.default_rng(n)
    units = 10.0 ** random.integers(-9, 9, p)
    A = random.normal(size=(n, p)) * units
    right, out, factor = A.T @ random.normal(size=n), zeros(padded(p)), zeros(p, padded(p))
    rank = solve(pad(A.T @ A), p, pad(right), factor, zeros(3, padded(p)), out)
    assert rank == min(n, p)
    np.testing.assert_allclose(A.T @ A @ out[:p] / units, right / units, atol=1e-9)


@pytest.mark.parametrize("order", [1, 2, 11])
def test_bidiagonal_traces(order):
    squares = np.random.default_rng(order).uniform(0.5, 3, 2 * order - 1)
    B = np.diag(np.sqrt(squares[:order])) + np.diag(np.sqrt(squares[order:]), -1)
    eigenvalues = np.linalg.eigvalsh(B @ B.T)
    np.testing.assert_allclose(traces(squares, order), [np.mean(eigenvalues**k) for k in (1, 2, -1, -2)], rtol=1e-10)
