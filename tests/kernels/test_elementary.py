import numpy as np
import pytest
from numba import njit
from scipy import special

from fastslp_kernels.base import elementary
from fastslp_kernels.base.vector import load, store


@njit
def evaluate(x):
    out = np.empty((6, x.size))
    for i in range(0, x.size, 8):
        store(out, 0, i, elementary.exp(load(x, i)))
        store(out, 1, i, elementary.log(load(x, i)))
        cosine, sine = elementary.cosine_and_sine(load(x, i))
        store(out, 2, i, cosine)
        store(out, 3, i, sine)
        above, below = elementary.exp_as_ratio(load(x, i))
        store(out, 4, i, above / below)
        store(out, 5, i, elementary.erfc(load(x, i)))
    return out


def test_exp_over_its_whole_range():
    x = np.linspace(-708, 709, 80_000)
    np.testing.assert_allclose(evaluate(x)[[0, 4]], [np.exp(x)] * 2, rtol=1e-15)


def test_exp_beyond_its_range():
    x = np.array([-np.inf, -1e300, -709, 0, 709, 710, 1e300, np.inf])
    np.testing.assert_allclose(evaluate(x)[0], [0, 0, 0, 1, *[np.exp(709)] * 4], rtol=1e-15)


@njit
def powers(t):
    out = np.empty_like(t)
    for i in range(0, t.size, 8):
        above, below = elementary.power_as_ratio(load(t, i))
        store(out, i, above / below)
    return out


@pytest.mark.parametrize(("dtype", "least", "most", "rtol"), [("f8", -1023, 1000, 1e-15), ("f4", -127, 100, 7e-7)])
def test_powers_of_two(dtype, least, most, rtol):
    t = np.append(least, np.linspace(least + 1, most, 79_999)).astype(dtype)
    np.testing.assert_allclose(powers(t), np.append(0, np.exp2(t[1:], dtype=float)), rtol=rtol)


def test_erfc_keeps_its_digits_in_the_tail():
    x = np.arange(-8 * 4096, 26.5 * 4096) / 4096  # Their squares are exact.
    np.testing.assert_allclose(evaluate(x)[5], special.erfc(x), rtol=5e-15)


def test_erfc_at_its_ends():
    x = np.array([-np.inf, -1e300, -0.0, 0, 27, 1e300, np.inf, np.nan])
    np.testing.assert_array_equal(evaluate(x)[5], [2, 2, 1, 1, 0, 0, 0, np.nan])


def test_log():
    x = np.concatenate([np.geomspace(1e-300, 1e300, 40_000), 1 - np.geomspace(2.0**-53, 0.5, 40_000)])
    np.testing.assert_allclose(evaluate(x)[1], np.log(x), rtol=1e-15)


def test_cosine_and_sine():
    turns = np.linspace(0, 1, 80_000)
    np.testing.assert_allclose(evaluate(turns)[2:4], [np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)], atol=1e-15)
