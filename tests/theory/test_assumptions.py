import subprocess
import sys

import numpy as np
import pytest

from fastslp import Dataset, FastslpWarning, Gaussian, InputError, theory
from fastslp.theory._expected import predict

C = Gaussian.named("C")
SPHERICAL = Gaussian.spherical(p=20, delta=3.76)
SINGULAR = Gaussian([[0, 0], [1, 0]], [[1, 0], [0, 0]])


@pytest.mark.parametrize(
    ("rule", "same_as", "size"),
    [
        ("fisher:transform=zscore", "fisher", 11),
        ("euclidean:transform=centre", "euclidean", 3),
        ("euclidean:transform=whiten", "fisher", 11),
        ("rda:ridge=3,transform=whiten", "fisher", 11),
        ("pseudo-fisher:transform=zscore", "fisher", 11),
        ("least-squares", "fisher", "4+18"),
        ("perceptron:iterations=1", "euclidean", 5),
        ("perceptron:iterations=1,activation=sigmoid,targets=0.1/0.9,decay=0.1", "euclidean", 5),
        ("perceptron:iterations=1,transform=whiten", "fisher", 11),
    ],
)
def test_equivalent_rules(rule, same_as, size):
    assert theory.expected_error(C, rule, size) == theory.expected_error(C, same_as, size)


@pytest.mark.parametrize(
    ("source", "rule", "counts", "method", "reason"),
    [
        (Dataset(np.arange(8.0)[:, None], [0, 1] * 4), "euclidean", (2, 2), "auto", "Gaussian source"),
        (Gaussian(np.eye(3), np.eye(3)), "euclidean", (5, 5, 5), "auto", "two classes"),
        (Gaussian(np.eye(2), [np.eye(2), 2 * np.eye(2)]), "fisher", (5, 5), "auto", "one covariance"),
        (C.contaminated(swap=0.1), "fisher", (30, 30), "auto", "contamination"),
        (C, "fisher", (10, 11), "auto", "22 rows"),
        (SINGULAR, "fisher", (9, 9), "auto", "singular"),
        (SINGULAR, "euclidean:transform=whiten", (9, 9), "auto", "transform"),
        (C, "euclidean:transform=zscore", (30, 30), "auto", "transform"),
        (C, "euclidean:transform=whiten", (5, 5), "auto", "transform"),
        (SPHERICAL, "pseudo-fisher:transform=zscore", (5, 5), "auto", "transform"),
        (SPHERICAL, "pseudo-fisher", (1, 1), "auto", "3 rows"),
        (C, "pseudo-fisher", (5, 5), "auto", "spherical"),
        (C, "least-squares", (5, 5), "auto", "spherical"),
        (C, "rda", (5, 5), "auto", "ridge=auto"),
        (C, "rda:ridge=oracle", (5, 5), "auto", "ridge=oracle"),
        (C, "rda:ridge=1", (1, 1), "auto", "3 rows"),
        (C, "rda:ridge=1", (30, 30), "exact", "approximate"),
        (C, "rda:ridge=1", (30, 30), "paper", "ridge below"),
        (C, "rda:ridge=0.001", (11, 11), "paper", "n - 2 > p"),
        (C, "euclidean", (5, 6), "paper", "equal size"),
        (SPHERICAL, "pseudo-fisher", (10, 10), "paper", "gamma"),
        (C, "robust", (5, 5), "auto", "robust"),
        (C, "max-margin", (5, 5), "exact", "approximate"),
        (C, "logistic:ridge=cv", (5, 5), "auto", "ridge=cv"),
        (C, "logistic:transform=zscore", (5, 5), "auto", "transform"),
        (C, "svm:cost=1e-6", (50, 50), "auto", "few rows reach the margin"),
        (C, "svm:select=3", (5, 5), "auto", "select"),
        (SINGULAR, "logistic:ridge=0", (900, 900), "auto", "singular"),
        (Gaussian([[0, 0], [0, 1]], [1, 0]), "svm", (9, 9), "auto", "no variance"),
        (Gaussian.spherical(p=50, delta=10), "logistic", (2, 2), "auto", "varies too much"),
        (Gaussian.spherical(p=50, delta=10), "perceptron", (2, 2), "auto", "varies too much"),
        (C, "perceptron", (5, 5), "exact", "approximate"),
        (C, "perceptron:iterations=1", (5, 6), "exact", "approximate"),
        (C, "perceptron:iterations=1,targets=-0.5/0.9", (5, 5), "exact", "approximate"),
        (C, "perceptron:iterations=1,init=1", (5, 5), "auto", "cover init"),
        (C, "perceptron:iterations=1,transform=none", (5, 5), "auto", "cover transform=none"),
        (C, "perceptron:start=euclidean", (5, 5), "auto", "cover start"),
        (C, "perceptron:guard=on", (5, 5), "auto", "cover guard"),
        (C, "perceptron:balance=on", (5, 6), "auto", "cover balance"),
        (C, "perceptron-cv", (5, 5), "auto", "transform=zscore or stop=cv"),
        (C, "perceptron:iterations=1001", (5, 5), "auto", "1,000 iterations"),
        (C, "perceptron:step=0.625", (14, 14), "auto", "not stable from iteration 1,"),
        (C, "perceptron:activation=linear,growth=1.1", (14, 14), "auto", "not stable from iteration 16,"),
        (C, "perceptron:step=1e70,growth=1e70", (14, 14), "auto", "not stable"),
        (SPHERICAL, "gibbs:features=5", (5, 5), "auto", "gibbs"),
        (C, "gibbs", (5, 5), "auto", "spherical"),
        (SPHERICAL, "gibbs:transform=centre", (5, 5), "auto", "transform"),
        (SPHERICAL, "gibbs:margin=0.4", (5, 5), "paper", "margin of zero"),
        (SPHERICAL, "gibbs:prior=euclidean", (5, 6), "auto", "prior_size"),
        (Gaussian(np.eye(2), np.eye(2)), "gibbs", (5, 5), "auto", "symmetric"),
        (Gaussian.spherical(p=20, delta=9.5), "gibbs", (5, 5), "paper", "no meaning"),
        (Gaussian.intrinsic(p=20, r=2, delta=3, epsilon=0.1), "gibbs", (5, 5), "auto", "spherical"),
        (Gaussian.intrinsic(p=20, r=2, delta=3, epsilon=1e-6), "gibbs:margin=0.4", (5, 5), "auto", "shrink"),
    ],
)
def test_no_formula_where_an_assumption_fails(source, rule, counts, method, reason):
    with pytest.raises(theory.NoFormula, match=reason):
        predict(source, rule, counts, method)


@pytest.mark.parametrize(("source", "size", "method"), [(C, 5, "exakt"), ("C", 5, "auto"), (C, 0, "auto")])
def test_a_mistake_is_not_taken_for_a_missing_formula(source, size, method):
    with pytest.raises(InputError) as raised:
        theory.expected_error(source, "euclidean", size, method=method)
    assert not isinstance(raised.value, theory.NoFormula)


def test_limits():
    assert theory.limit(C, "euclidean") == pytest.approx(0.0300, abs=5e-5)
    for rule in ("fisher", "pseudo-fisher", "least-squares", "min-error", "euclidean:transform=whiten"):
        assert theory.limit(C, rule) == pytest.approx(C.bayes_error)
    for rule in ("max-margin", "perceptron"):
        with pytest.raises(theory.NoFormula, match="limit"):
            theory.limit(C, rule)


def test_scissors_effect():
    assert theory.crossing(C, "euclidean", "fisher") == pytest.approx(28.55, abs=0.005)


def test_curves_that_do_not_cross_say_so():
    with pytest.raises(theory.NoFormula, match="euclidean is never the worse"):
        theory.crossing(SPHERICAL, "fisher", "euclidean")
    with pytest.raises(theory.NoFormula, match="same expected error"):
        theory.crossing(C, "fisher", "least-squares")


def test_the_last_of_several_crossings_is_given():
    with pytest.warns(FastslpWarning, match="last crossing"):
        size = theory.crossing(SPHERICAL, "least-squares", "gibbs")
    below, above = (
        theory.expected_error(SPHERICAL, "fisher", whole) - theory.expected_error(SPHERICAL, "gibbs", whole)
        for whole in (int(size), int(size) + 1)
    )
    assert below > 0 > above


def test_an_exact_value_loads_no_heavy_library():
    script = (
        "import sys, fastslp as fs; fs.theory.expected_error(fs.Gaussian.named('C'), 'fisher', 20);"
        "print({'scipy.stats', 'scipy.optimize', 'scipy.integrate', 'pandas', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
