"""A task is a range of replicates of one group. This is all that runs on a worker."""

import functools
import pickle
import threading
import time
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from fastslp._core.arrays import Array
from fastslp._core.errors import InputError
from fastslp._core.stopping import check_stop, obey
from fastslp._core.streams import STREAMS_VERSION
from fastslp._core.version import VERSION
from fastslp.engine._study import Study

BLOCK_FLOATS = 2**21  # A block's working set. Larger spills from the cache; smaller pays more for Python.
RELEASE = f"{VERSION} (streams {STREAMS_VERSION})"


class Task(NamedTuple):
    point: int
    group: int
    members: tuple[int, ...]
    first: int
    count: int  # type: ignore[assignment]


class Outcome(NamedTuple):
    values: list[dict[str, Array]]  # For each member, with the replicates last.
    seconds: float


# The runs of this process, so that its own threads need no copy of the study, and can be stopped.
local_runs: dict[str, tuple[list[Study], threading.Event]] = {}


def work(order: tuple[str, str, bytes, int, tuple[int, int, tuple[int, ...], int, int]]) -> Outcome:
    """Takes built-in types alone, so that a worker of any release gets as far as the version check."""
    release, run, packed, seed, task = order
    if release != RELEASE:
        raise InputError(f"A worker has fastslp {RELEASE}, not {release}; install the same version everywhere.")
    started = time.perf_counter()
    point, group, members, first, count = task
    studies, stop = local_runs.get(run, (None, None))
    obey(stop)
    try:
        values = _compute(studies[point] if studies else _unpack(packed), group, members, seed, first, count)
    finally:
        obey(None)  # The thread may be the caller's, with other work to do.
    return Outcome(values, time.perf_counter() - started)


def _compute(
    study: Study, group: int, members: tuple[int, ...], seed: int, first: int, count: int
) -> list[dict[str, Array]]:
    # Many members share one draw, so Python's share grows with their number, and longer blocks pay.
    length = max(1, BLOCK_FLOATS * min(4, 1 + len(members) // 6) // study.working_floats(group))
    values: list[dict[str, Array]] = [{} for _ in members]
    for start in range(0, count, length):
        check_stop()
        stop_at = min(start + length, count)
        for whole, block in zip(
            values, study.compute(group, members, seed, first + start, stop_at - start), strict=True
        ):
            check_stop()
            for name, array in block.items():
                if name not in whole:
                    whole[name] = np.full((count, *array.shape[1:]), 0 if name == "status" else np.nan, array.dtype)
                whole[name][start:stop_at] = array
    return [{name: np.moveaxis(array, 0, -1) for name, array in whole.items()} for whole in values]


@functools.lru_cache(maxsize=4)
def _unpack(packed: bytes) -> Study:
    study: Study = pickle.loads(packed)
    threadpool_limits(1)
    return study
