"""What the benchmark's cases share."""

import functools
import os
import timeit
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import njit

from fastslp_kernels.base import layout, philox
from fastslp_kernels.base.vector import load_register, register_lanes, splat, store, total
from fastslp_kernels.rules import network, unit

ALL_CORES = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set()
DTYPES = {"double": np.float64, "single": np.float32}


class Side(NamedTuple):
    """`run` does `units` of a job and returns its answer. A slow peer may do fewer units."""

    run: Callable[[], object]
    units: float


def assert_agree(ours, peers):
    """Per-replicate answers, replicates last, from independent draws: the means lie within 4 standard errors."""
    for name, theirs in peers.items():
        sides = np.asarray(ours), np.asarray(theirs)
        # The peer's few replicates would understate a skewed spread, so ours stands for both where it is larger.
        variance = np.maximum(*(side.var(axis=-1, ddof=1) for side in sides))
        se = np.sqrt(variance * sum(1 / side.shape[-1] for side in sides))
        assert np.all(np.abs(sides[0].mean(axis=-1) - sides[1].mean(axis=-1)) <= 4 * se), name


def _best(run, number=1):
    return min(timeit.repeat(run, number=number, repeat=50)) / number


@njit
def _multiply_adds(count, factor, term):
    a, b, c, d, e, f = splat(1.0), splat(2.0), splat(3.0), splat(4.0), splat(5.0), splat(6.0)
    for _ in range(count):
        a, b, c = a * factor + term, b * factor + term, c * factor + term
        d, e, f = d * factor + term, e * factor + term, f * factor + term
    return total(a + b + c + d + e + f)


@functools.cache
def peak_flops():
    count = 5_000_000
    return 2 * 6 * layout.LANES * count / _best(lambda: _multiply_adds(count, 0.5, 1.0))


@functools.cache
def seconds_per_normal():
    """Of the bare draws, which stay in the cache."""
    out = layout.empty(8, 1024)
    return _best(lambda: philox.normals(1, 0, 0, out), number=100) / out.size


@njit
def _updates(count, scores, goals, out):
    for _ in range(count):
        unit.fill_updates(scores, goals, 1.0, 0.0, 1.0, out)


@njit
def _logistics(count, scores, _, out):
    for _ in range(count):
        for i in range(0, scores.size, register_lanes(scores)):
            store(out, 0, i, network._logistic(load_register(scores, i)))


@functools.cache
def seconds_per_sigmoid(single, with_slope):
    """Likewise of a network's unit, or of the perceptron's with its slope."""
    scores = layout.pad(np.linspace(-5, 5, 256), single=single)
    goals, out = (layout.pad(np.ones((2, 256)), single=single) for _ in range(2))
    loop = _updates if with_slope else _logistics
    return _best(lambda: loop(10_000, scores, goals, out)) / (10_000 * scores.size)
