"""What the benchmark's cases share."""

import functools
import os
import timeit
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import njit

from fastslp_kernels.base import layout, philox
from fastslp_kernels.base.vector import splat, total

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
    return (
        2 * 6 * layout.LANES * count / min(timeit.repeat(lambda: _multiply_adds(count, 0.5, 1.0), number=1, repeat=8))
    )


@functools.cache
def seconds_per_normal():
    """Of the bare draws, which stay in the cache."""
    out = layout.empty(8, 1024)
    return min(timeit.repeat(lambda: philox.normals(1, 0, 0, out), number=100, repeat=50)) / (100 * out.size)
