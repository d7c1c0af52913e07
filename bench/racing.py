"""What the benchmark's cases share."""

import functools
import os
import timeit
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import njit

from fastslp_kernels.base import layout, philox
from fastslp_kernels.base.compiling import inlined
from fastslp_kernels.base.vector import lanes_in_register, load_register, register_lanes, splat_for, store, total
from fastslp_kernels.rules import network, unit
from fastslp_kernels.rules.perceptron_tiles import add_products, four_registers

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


def best_seconds(run, number=1):
    return min(timeit.repeat(run, number=number, repeat=50)) / number


@njit
def _multiply_adds(count, values, factor, term):
    """Twelve registers, each a chain of its own. With fewer, a core waits, and its peak seems lower than it is."""
    a = four_registers(values, 0)
    b, c, term = four_registers(values, 1), four_registers(values, 2), splat_for(term, a[0])
    for _ in range(count):
        a, b, c = _advance(a, factor, term), _advance(b, factor, term), _advance(c, factor, term)
    return total(add_products(add_products(term, a, b), c, c))


@inlined
def _advance(four, factor, term):
    return four[0] * factor + term, four[1] * factor + term, four[2] * factor + term, four[3] * factor + term


@functools.cache
def peak_flops():
    count, values = 2_000_000, np.arange(64.0)
    return 2 * 12 * lanes_in_register(False) * count / best_seconds(lambda: _multiply_adds(count, values, 0.5, 1.0))


@functools.cache
def seconds_per_normal():
    """Of the bare draws, which stay in the cache."""
    out = layout.empty(8, 1024)
    return best_seconds(lambda: philox.normals(1, 0, 0, out), number=100) / out.size


@njit
def _reads(count, values, out):
    lanes = register_lanes(values)
    for _ in range(count):
        for i in range(0, values.size, 4 * lanes):
            a, b, c, d = four_registers(values, i)
            store(out, 0, a * b + c * d)


@functools.cache
def seconds_to_read(size):
    """So many bytes, over and over, from whichever cache holds them."""
    values, out = layout.zeros(layout.padded(size // 8, 32)), layout.empty(layout.LANES)
    return best_seconds(lambda: _reads(1000, values, out)) / 1000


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
    return best_seconds(lambda: loop(10_000, scores, goals, out)) / (10_000 * scores.size)
