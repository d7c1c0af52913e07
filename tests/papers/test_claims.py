import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastslp.papers._claims import above, below, between, close, number, unmeasured
from fastslp.papers._values import Value, mean, ratio, share, unpaired_ratio


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        (number("", "0.033", 0.0334), "agrees"),
        (number("", "0.0330", 0.0334), "differs"),
        (number("", "0.0330", 0.0334, tolerance=0.02), "agrees"),
        (number("", "1e10", 1.4e10), "agrees"),
        (number("", "9.75", math.inf), "differs"),
        (number("", "1.000", Value(1.02, 0.01, 1000)), "agrees"),
        (number("", "1.000", Value(1.04, 0.01, 1000)), "differs"),
        (number("", "1.000", Value(1.04, 0.01, 1000), noise=0.01), "agrees"),
        (number("", "1.000", Value(1.0, 0.1, 1000)), "not checkable"),
        (number("", "1.000", Value(2.0, 0.1, 1000)), "differs"),
        (above("", Value(1.04, 0.01, 1000)), "agrees"),
        (above("", Value(1.04, 0.01, 4)), "not checkable"),
        (above("", Value(1.01, 0.01, 1000)), "not checkable"),
        (above("", Value(0.96, 0.01, 1000)), "differs"),
        (above("", 1.0), "differs"),
        (below("", 1.0), "differs"),
        (between("", 4, 4, 6), "agrees"),
        (close("", Value(1.09, 0.01, 1000)), "not checkable"),
        (close("", Value(1.0, 0.01, 1000)), "agrees"),
        (close("", mean(np.array([1.0]))), "not checkable"),
        (close("", ratio(np.array([1.0, np.nan]), np.array([np.nan, 1.0]))), "not checkable"),
        (unmeasured("", "0.058", "One set."), "not checkable"),
    ],
)
def test_verdict(claim, verdict):
    assert claim.verdict == verdict


def test_a_reason_is_given_only_where_the_claim_does_not_hold():
    assert below("", 0.5, cause="A misprint.").reason == ""
    assert below("", 2.0, cause="A misprint.").reason == "A misprint."
    assert below("", 2.0).reason == "Cause not known."
    assert "too wide" in below("", Value(2.0, 1.0, 100), cause="A misprint.").reason
    assert unmeasured("", "0.058", "One set.").reason == "One set."


@given(st.floats(0, 2), st.floats(0, 1), st.integers(2, 1000))
def test_opposite_claims_get_opposite_verdicts(middle, se, replicates):
    ours = Value(middle, se, replicates)
    verdicts = {above("", ours).verdict, below("", ours).verdict}
    assert verdicts in ({"agrees", "differs"}, {"not checkable"}) or middle in (1 - above("", ours).reach, 1)


@pytest.mark.parametrize(("quotient", "common"), [(ratio, 1), (unpaired_ratio, 0)])
def test_the_standard_error_of_a_ratio_is_its_spread(quotient, common):
    runs = 2000
    shared, first, second = np.random.default_rng(1).normal(size=(3, runs, 200))
    values = list(map(quotient, 20 + 2 * common * shared + first, 10 + common * shared + second))
    means, errors, _ = np.array(values).T
    assert errors.mean() == pytest.approx(means.std(), rel=4 / math.sqrt(2 * runs))


def test_a_few_alike_runs_do_not_show_that_nearly_all_are():
    assert above("", share(np.ones(10, bool)), 0.9).verdict == "not checkable"
    assert above("", share(np.ones(200, bool)), 0.9).verdict == "agrees"
