import naive_classic as naive
import numpy as np
import pytest
from scipy.stats import f, ncx2, norm

from fastslp_kernels.base import layout
from fastslp_kernels.data import tails


def chances(v, b, c):
    v, b, out = layout.pad(np.array(v, float)), layout.pad(np.array(b, float)), np.empty((len(c), 2))
    tails.sign_chances(v, b, np.array(c, float), tails.quadrature(), layout.empty(2, v.shape[1]), out)
    return out


def wild(seed, decades, *shape):
    generator = np.random.default_rng(seed)
    return generator.standard_normal(shape) * 10 ** generator.uniform(-decades, decades / 2, shape)


@pytest.mark.parametrize("decades", [0, 2, 6])
def test_one_term_keeps_its_digits_in_both_tails(decades):
    v, b, c = wild(1, decades, 3, 5000)
    found = chances(v[:, None], b[:, None], c)
    np.testing.assert_allclose(found, naive.one_term_chances(v, b, c), rtol=1e-8, atol=1e-290)


@pytest.mark.parametrize("terms", [2, 3, 9, 200])
def test_noncentral_chi_square(terms):
    shifts = wild(2, 1, 500, terms)
    centrality = (shifts**2).sum(axis=1)
    x = (terms + centrality) * np.exp(wild(3, 0, 500) * 3 / terms**0.5)
    found = chances(np.ones_like(shifts), 2 * shifts, centrality - x)
    expected = np.transpose([ncx2.cdf(x, terms, centrality), ncx2.sf(x, terms, centrality)])
    assert expected.min() < 1e-20
    np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-150)


@pytest.mark.parametrize(("above", "below"), [(1, 1), (1, 2), (5, 12)])
def test_ratios_of_chi_squares_whose_integrand_falls_slowest(above, below):
    x = np.geomspace(1e-4, 1e4, 41)
    v = np.hstack([np.full((41, above), 1 / above), np.repeat(-x[:, None] / below, below, axis=1)])
    expected = np.transpose([f.cdf(x, above, below), f.sf(x, above, below)])
    np.testing.assert_allclose(chances(v, 0 * v, 0 * x), expected, rtol=1e-8)


def test_mixed_terms_against_imhof():
    v, b, c = wild(4, 1, 6, 7), wild(5, 1, 6, 7), wild(6, 1, 6)
    expected = [naive.positive_chance(*form) for form in zip(v, b, c, strict=True)]
    np.testing.assert_allclose(chances(v, b, c)[:, 1], expected, atol=1e-7)


@pytest.mark.parametrize("terms", [2, 3, 20])
@pytest.mark.parametrize("decades", [0, 3, 12])
def test_both_tails_by_their_own_paths_sum_to_one(terms, decades):
    """Either side of a mean of zero, the kernel integrates opposite tails."""
    v, b = wild(7, decades, 2, 1000, terms)
    nudge = 1e-13 * np.sqrt((v * v + b * b).sum(axis=1))
    below, above = (chances(v, b, sign * nudge - v.sum(axis=1)) for sign in (-1, 1))
    np.testing.assert_allclose(below, above, atol=1e-8, equal_nan=False)


def test_forms_that_are_linear_constant_of_one_sign_or_not_numbers():
    v, b, c = [[0], [0], [0], [-1], [1], [np.nan]], [[2], [0], [0], [0], [2], [0]], [-20, 0, 1, 0, 1.5, 0]
    np.testing.assert_allclose(chances(v, b, c)[:, 1], [norm.sf(10), 0, 1, 0, 1, np.nan], rtol=1e-8)
