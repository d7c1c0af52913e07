import math

import numpy as np
import pytest
from theory.brute_force import assert_mean_agrees

from fastslp import InputError, theory


@pytest.mark.parametrize(("p", "dof"), [(14, 3), (3, 14), (12, 1)])
def test_moments_match_simulation(p, dof):
    eigenvalues = np.linalg.svdvals(np.random.default_rng(1).normal(size=(20_000, dof, p))) ** 2
    moments = {order: theory.wishart_moment(p, dof, order) for order in (1, 2, -1, -2)}
    for order, moment in moments.items():
        assert_mean_agrees(moment, np.mean(eigenvalues**order, axis=1))
    assert theory.gamma(p, dof) == pytest.approx(math.sqrt(moments[-2] / moments[-1] ** 2 - 1))


def test_gamma_at_the_papers_sizes():
    assert [theory.gamma(20, dof) for dof in (1, 9, 19)] == pytest.approx([0.35355, 1.07661, math.inf], abs=5e-6)


def test_moments_are_infinite_near_a_square_matrix():
    for order, infinite in [(-1, range(19, 22)), (-2, range(17, 24))]:
        assert [dof for dof in range(1, 40) if math.isinf(theory.wishart_moment(20, dof, order))] == list(infinite)


@pytest.mark.parametrize("arguments", [(0, 1, 1), (5, 1.5, 1), (5, 2, 3)])
def test_bad_input(arguments):
    with pytest.raises(InputError):
        theory.wishart_moment(*arguments)
