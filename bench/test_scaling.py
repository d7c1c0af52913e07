"""How a whole study's time grows with the replicates, the workers, the size and the number of features."""

import os
import sys
import time

import numpy as np
import pytest
from racing import ALL_CORES

import fastslp as fs

ROUNDS, PAIRS = 3, 15
JOBS = {"euclidean": 100_000, "fisher": 30_000, "perceptron": 10_000}  # Replicates that take a few tenths of a second.


def timed(rule, replicates, *, p=20, size=25, rounds=ROUNDS, **running):
    """The best time of a few, and the errors. Each round writes its archive afresh."""
    source, times = fs.Gaussian.spherical(p, 3.76), []
    options = {"seed": 1, "workers": 1} | running
    fs.learning_curve(source, [rule], [size], replicates=1, seed=1)
    for _ in range(rounds):
        started = time.perf_counter()
        result = fs.learning_curve(source, [rule], [size], replicates=replicates, **options)
        times.append(time.perf_counter() - started)
        if "out" in options:
            options["out"].unlink()
    assert (result["status"] == 1).all()
    return min(times), result["error"]


@pytest.fixture
def all_cores():
    if len(ALL_CORES) < 2:
        pytest.skip("This needs two cores, and a system that can pin a process to them.")
    pinned = os.sched_getaffinity(0)
    os.sched_setaffinity(0, ALL_CORES)
    yield
    os.sched_setaffinity(0, pinned)


@pytest.mark.parametrize("rule", JOBS)
def test_ten_times_the_replicates(rule, report, tmp_path):
    (short, few), (long, many) = (timed(rule, times * JOBS[rule], out=tmp_path / "a.h5") for times in (1, 10))
    np.testing.assert_array_equal(few, many[..., : JOBS[rule]])
    report(
        f"{rule}, with an archive: {JOBS[rule]:,} replicates take {short:.3g} s, and ten times as many "
        f"{long / short:.2f} times as long (aim: at most 11{'; short' * (long > 11 * short)})."
    )


@pytest.mark.parametrize("rule", JOBS)
def test_pythons_share(rule, report, monkeypatch):
    """All the time of a study of a second or two that is not spent inside a kernel, NumPy's included."""
    inside = []

    def clocked(kernel):
        def call(*arguments):
            started = time.perf_counter()
            answer = kernel(*arguments)
            inside.append(time.perf_counter() - started)
            return answer

        return call

    source, shares = fs.Gaussian.spherical(20, 3.76), []
    fs.learning_curve(source, [rule], [25], replicates=10, seed=1)
    for module in [module for name, module in sys.modules.items() if name.startswith("fastslp_kernels.")]:
        for name, value in vars(module).items():
            if getattr(value, "signatures", None) and value.targetoptions.get("nogil"):
                monkeypatch.setattr(module, name, clocked(value))
    for _ in range(5):
        inside.clear()
        started = time.perf_counter()
        fs.learning_curve(source, [rule], [25], replicates=5 * JOBS[rule], seed=1, workers=1)
        shares.append(1 - sum(inside) / (time.perf_counter() - started))
    report(f"{rule}: Python takes {np.median(shares):.1%} of a study of {5 * JOBS[rule]:,} replicates (aim: under 5%).")


@pytest.mark.parametrize("rule", JOBS)
def test_two_workers(rule, report, all_cores):
    # In pairs, since a shared machine's speed drifts: the best of each side would come from different moments.
    runs = (timed(rule, 5 * JOBS[rule], rounds=1, workers=workers) for workers in (1, 2) * PAIRS)
    times, errors = zip(*runs, strict=True)
    low, middle, high = np.percentile(np.divide(times[::2], times[1::2]), [25, 50, 75])
    np.testing.assert_array_equal(*errors[:2])
    report(
        f"{rule}: {5 * JOBS[rule]:,} replicates take {np.median(times[::2]):.3g} s on one worker, and two are "
        f"{middle:.2f} times as fast (quartiles {low:.2f} and {high:.2f}; "
        f"aim: at least 1.8{'; short' * int(middle < 1.8)})."
    )


@pytest.mark.parametrize("rule", JOBS)
@pytest.mark.parametrize(
    ("name", "shapes"),
    [("N", [(25, 20), (100, 20), (400, 20)]), ("p", [(200, 10), (200, 40), (200, 160)])],
    ids=["N", "p"],
)
def test_growth(rule, name, shapes, report):
    parts, seconds = [], []
    for size, p in shapes:
        replicates = JOBS[rule] * 25 * 20 // (size * p)
        seconds.append(timed(rule, replicates, p=p, size=size)[0] / replicates)
        parts.append(f"{1e6 * seconds[-1]:.3g} µs at N = {size}, p = {p}")
    power = np.log(seconds[2] / seconds[1]) / np.log(4)
    report(f"{rule}, per replicate: {'; '.join(parts)}. Over the last step it grows as {name}^{power:.2f}.")
