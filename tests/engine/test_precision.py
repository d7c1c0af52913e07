import numpy as np
import pytest
from processes import MODEL, assert_same, study

import fastslp as fs

CURVE = {"source": MODEL, "rules": ["euclidean", "fisher"], "sizes": [4, 10, 60], "seed": 1}


def first_precise_prefix(values, target):
    for end in range(100, len(values) + 1, 100):
        valid = values[:end][~np.isnan(values[:end])]
        if valid.size >= 100 and valid.std(ddof=1) / np.sqrt(valid.size) <= target:
            return end
    return len(values)


@pytest.mark.filterwarnings("ignore:.*still falling", "ignore::fastslp.TheoryWarning")
@pytest.mark.parametrize(
    ("asked", "quantity", "target", "cap"),
    [
        (CURVE, "error", 0.002, 3000),
        (study("trajectory"), "final_error", 0.004, 600),
        (study("wishart"), "inverse", 0.006, 5000),
        (study("select"), "error", 0.006, 600),
    ],
    ids=["curve", "trajectory", "wishart", "select"],
)
def test_each_cell_stops_at_its_first_precise_prefix(asked, quantity, target, cap):
    plain = fs.run_study(asked, replicates=cap, seed=1)[quantity]
    result = fs.run_study(asked, replicates=cap, seed=1, target_se=target, workers=2)
    ends = (result["status"] != 0).sum(axis=-1)
    assert 100 < ends.max() < cap
    for cell in np.ndindex(ends.shape):
        assert ends[cell] == first_precise_prefix(plain[cell], target)
        np.testing.assert_array_equal(result[quantity][cell][: ends[cell]], plain[cell][: ends[cell]])
        assert np.isnan(result[quantity][cell][ends[cell] :]).all()


@pytest.mark.parametrize(
    "before", [{"replicates": 250}, {"replicates": 5000}, {"target_se": 0.004}, {"target_se": 0.001}]
)
def test_workers_and_earlier_runs_do_not_matter(before, tmp_path):
    out = tmp_path / "a.h5"
    earlier = fs.run_study(CURVE, out=out, **before)
    resumed = fs.run_study(CURVE, target_se=0.002, out=out, workers=3)
    assert_same(resumed, fs.run_study(CURVE, target_se=0.002, workers=1))
    kept = fs.load(out)["error"][..., : earlier["error"].shape[-1]]
    np.testing.assert_array_equal(np.where(earlier["status"] != 0, kept, np.nan), earlier["error"])


def test_the_archive_is_no_longer_than_the_longest_cell(tmp_path):
    result = fs.run_study(CURVE, target_se=0.004, out=tmp_path / "a.h5")
    assert_same(fs.load(tmp_path / "a.h5"), result)
    assert result["status"][..., -1].any()


@pytest.mark.parametrize(
    ("cap", "target", "note"), [(150, 1e-6, "did not reach 1e-06 in 150"), (50, 1, "fewer than 100")]
)
def test_the_cap_is_reported(cap, target, note):
    with pytest.warns(fs.FastslpWarning, match=note):
        result = fs.run_study(CURVE, target_se=target, replicates=cap)
    assert result["status"].shape[-1] == cap


@pytest.mark.filterwarnings("ignore::fastslp.NoFitWarning")
def test_a_rule_that_can_never_fit_is_given_up():
    assert fs.run_study(CURVE | {"rules": "fisher", "sizes": 2}, target_se=1e-6)["status"].shape[-1] == 100


@pytest.mark.parametrize("target", [0, -1, float("nan"), "small", True])
def test_a_bad_target_is_refused(target):
    with pytest.raises(fs.InputError, match="target_se"):
        fs.run_study(CURVE, target_se=target)
