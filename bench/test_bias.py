import time
import tracemalloc

import pytest
from peers.estimates import deviations_with_sklearn
from peers.gaussian import Model
from racing import Side, assert_agree

import fastslp as fs


def deviations(size, p, replicates, estimators=("loo", "kfold", "632+")):
    options = {"estimators": estimators, "replicates": replicates, "seed": 1, "workers": 1}
    return fs.estimator_bias(fs.Gaussian.spherical(p, 2), ["lda"], [size], **options)["deviation"][:, 0, 0]


@pytest.mark.parametrize(("size", "p"), [(20, 5), (50, 20)])
def test_beside_sklearn(race, size, p):
    many, model = 10_000 // p, Model(fs.Gaussian.spherical(p, 2), size)
    ours, peer = Side(lambda: deviations(size, p, many), many), Side(lambda: deviations_with_sklearn(model, 4), 4)
    assert_agree(*race(f"bias of lda, N = {size}, p = {p}", ours, {"scikit-learn": peer}, target=100, rounds=3))


def test_time_by_replicates(report):
    def each(replicates):
        started = time.process_time()
        deviations(20, 5, replicates)
        return (time.process_time() - started) / replicates

    each(10)
    report(f"bias: a replicate among 20,000 takes {each(20_000) / each(2000):.2f} times as long as among 2,000.")


@pytest.mark.parametrize(("size", "p", "replicates"), [(200, 50, 60), (500, 200, 3)])
def test_memory_at_ten_times_the_size(report, size, p, replicates):
    deviations(20, 5, 2, None)
    tracemalloc.start()
    deviations(size, p, replicates, None)
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    report(f"bias with every estimator, N = {size}, p = {p}: at most {peak:.0f} MB.")
    assert peak < 64
