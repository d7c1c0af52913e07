import numpy as np
import pytest

from fastslp_kernels.base.layout import pad, padded, zeros
from fastslp_kernels.rules import perceptron_setup
from fastslp_kernels.rules.perceptron import COLUMNS, GRAM, TRIANGLE

SHAPES = [(1, 1), (3, 5), (8, 8), (13, 9), (7, 33), (70, 41), (41, 70)]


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
