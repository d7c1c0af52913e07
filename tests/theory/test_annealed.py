import numpy as np
import pytest
from scipy.special import log_ndtr, ndtr, softmax
from theory.brute_force import accepted_hyperplanes, assert_mean_agrees

from fastslp import FastslpWarning, Gaussian, InputError, theory
from fastslp.theory._annealed import Hyperplanes, euclidean_prior, gaussian_prior
from fastslp.theory._expected import predict


@pytest.mark.filterwarnings("ignore::fastslp.TheoryWarning")
@pytest.mark.parametrize(
    ("p", "size", "by_margin", "with_euclidean_prior"),
    [
        (5, 4, [0.1444], 0.0476),
        (20, 5, [0.2550, 0.2128, 0.1766, 0.1470, 0.1056], None),
        (20, 20, [0.1311, 0.1012, 0.0802, 0.0659, 0.0501], None),
        (50, 50, [0.1313, 0.1010, 0.0797], None),
        (50, 100, [0.0933, 0.0715, 0.0575], 0.0347),
        (200, 100, [0.1853, 0.1464, 0.1165, 0.0946, 0.0678], 0.0478),
    ],
)
def test_reference_values(p, size, by_margin, with_euclidean_prior):
    source = Gaussian.spherical(p=p, delta=3.76)
    for margin, error in zip([0, 0.4, 0.8, 1.2, 2], by_margin, strict=False):
        assert theory.expected_error(source, f"gibbs:margin={margin}", size) == pytest.approx(error, abs=5e-5)
    if with_euclidean_prior:
        error = theory.expected_error(source, "gibbs:prior=euclidean", size)
        assert error == pytest.approx(with_euclidean_prior, abs=5e-5)


@pytest.mark.filterwarnings("ignore::fastslp.TheoryWarning")
@pytest.mark.parametrize(
    ("variances", "counts", "margin", "prior_size"),
    [
        ([1.0], (2, 2), 0.0, None),
        ([1.0], (1, 3), 0.3, 1),
        ([1.0, 1.0], (1, 4), 0.4, None),
        ([4.0] * 3, (2, 2), 0.8, None),
        ([0.25] * 3, (3, 3), 0.4, 2),
        ([1.0, 1.0, 0.0, 0.0], (2, 2), 0.0, None),
        ([1.0, 1.0, 0.0], (2, 2), 0.4, 2),
    ],
)
def test_integral_matches_the_literal_procedure(variances, counts, margin, prior_size):
    mean = np.eye(len(variances))[0] * 1.5 * np.sqrt(variances[0])
    source = Gaussian([-mean, mean], np.diag(variances))
    rule = f"gibbs:margin={margin}" + (f",prior=euclidean,prior_size={prior_size}" if prior_size else "")
    errors, share = accepted_hyperplanes(source, counts, margin, prior_size)
    prediction = predict(source, rule, counts)
    assert prediction.kind == "annealed"
    assert_mean_agrees(prediction.class_error, errors)
    assert theory.acceptance(source, rule, counts) == pytest.approx(share, rel=4 * np.sqrt((1 - share) / len(errors)))


def test_intrinsic_dimensionality_replaces_p():
    prediction = predict(Gaussian.intrinsic(p=100, r=5, delta=3.76, epsilon=1e-6), "gibbs", (4, 4))
    assert prediction.error == pytest.approx(0.14444, abs=5e-6)
    assert "5 intrinsic dimensions" in prediction.note


@pytest.mark.parametrize(("p", "size"), [(10**4, 10**4), (10**7, 10**8), (10**6, 100)])
def test_large_problems_approach_the_saddle_point(p, size):
    x = np.linspace(-0.999, 0.999, 400_001)
    weights = softmax((p - 3) / 2 * np.log1p(-(x**2)) + 2 * size * log_ndtr(1.88 * x))
    error, _ = Hyperplanes(3.76, p, 0.0, gaussian_prior(p, 1.0)).errors((size, size))
    assert error == pytest.approx(weights @ ndtr(-1.88 * x), rel=5 / p + 1e-5)


def test_euclidean_prior_without_constraints_is_the_euclidean_rule():
    for p, delta, prior_size in [(1, 2.0, 2), (50, 3.76, 8), (300, 20.0, 10**5)]:
        error, _ = Hyperplanes(delta, p, 0.0, euclidean_prior(p, delta, prior_size)).errors((0, 0))
        exact = theory.expected_error(Gaussian.spherical(p=p, delta=delta), "euclidean", prior_size)
        assert error == pytest.approx(exact, rel=1e-6, abs=0)


def test_separability_limit():
    limits = [theory.separability_limit(delta) for delta in (0, 1.68, 2.56, 3.76, 4.65, 5.5)]
    assert [float(f"{limit:.3g}") for limit in limits] == [1, 1.55, 2.70, 7.98, 22.5, 72.9]
    with pytest.raises(InputError, match="delta"):
        theory.separability_limit(-1)


@pytest.mark.parametrize("function", [theory.expected_error, theory.kappa, theory.acceptance])
def test_a_query_beyond_the_separability_limit_warns(function):
    source = Gaussian.spherical(p=50, delta=3.76)
    assert predict(source, "gibbs", (398, 398)).note == ""
    for rule, size in [("gibbs", 400), ("gibbs:margin=0.8", 100)]:
        with pytest.warns(FastslpWarning, match="separability limit"):
            function(source, rule, size)
