"""A task is a range of replicates of one group. This is all that runs on a worker."""

import functools
import os
import pickle
import sys
import threading
import time
import uuid
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from fastslp._core.arrays import Array
from fastslp._core.errors import InputError
from fastslp._core.stopping import check_stop, obey
from fastslp._core.streams import STREAMS_VERSION
from fastslp._core.version import VERSION
from fastslp.engine._study import Study

BLOCK_FLOATS = 2**21  # A block's working set. Larger spills from the cache; smaller pays more for Python.
KEPT_BYTES = 2**28  # Of the pieces of studies that a worker keeps, unless one study needs more.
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


class Lacking(NamedTuple):
    """A worker's answer to a task for which it needs more of the study."""

    worker: str
    names: tuple[str, ...]


Parcel = tuple[tuple[str, ...], dict[str, bytes]]  # The names of a pickled study's pieces, and some of the pieces.

# The runs of this process, so that its own threads need no copy of the study, and can be stopped.
local_runs: dict[str, tuple[list[Study], threading.Event, ThreadpoolController]] = {}

_pieces: dict[str, bytearray] = {}  # The last used come last.
_unpacking, _session = threading.Lock(), uuid.uuid4().hex


def work(order: tuple[str, str, Parcel, int, tuple[int, int, tuple[int, ...], int, int]]) -> Outcome | Lacking:
    """Takes built-in types alone, so that a worker of any release gets as far as the version check."""
    release, run, parcel, seed, task = order
    if release != RELEASE:
        raise InputError(f"A worker has fastslp {RELEASE}, not {release}; install the same version everywhere.")
    point, group, members, first, count = task
    if local := local_runs.get(run):
        studies, stop, pools = local
        study = studies[point]
    else:
        with _unpacking:
            if lacking := _keep(*parcel):
                return Lacking(f"{_session} {os.getpid()}", lacking)
            study, stop, pools = _unpack(parcel[0]), None, thread_pools()
            pools.limit(limits=1, user_api="blas")
    started = time.perf_counter()
    obey(stop)
    try:
        with pools.select(user_api="openmp").limit(limits=1):  # Unlike BLAS, it has a limit for each thread.
            values = _compute(study, group, members, seed, first, count)
    finally:
        obey(None)  # The thread may be the caller's, with other work to do.
    return Outcome(values, time.perf_counter() - started)


def thread_pools() -> ThreadpoolController:
    """Finding the libraries takes milliseconds, so it is done again only after an import."""
    return _thread_pools(len(sys.modules))


@functools.lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    return ThreadpoolController()


def _compute(
    study: Study, group: int, members: tuple[int, ...], seed: int, first: int, count: int
) -> list[dict[str, Array]]:
    length = max(1, study.block_length(group, members, BLOCK_FLOATS))
    values: list[dict[str, Array]] = [{} for _ in members]
    once = study.first_quantities()
    for start in range(0, count, length):
        check_stop()
        stop_at = min(start + length, count)
        for whole, block in zip(
            values, study.compute(group, members, seed, first + start, stop_at - start), strict=True
        ):
            check_stop()
            for name, array in block.items():
                if name in once:
                    whole[name] = array
                    continue
                if name not in whole:
                    whole[name] = np.full((*array.shape[1:], count), 0 if name == "status" else np.nan, array.dtype)
                whole[name][..., start:stop_at] = array.transpose(*range(1, array.ndim), 0)
    return values


def _keep(names: tuple[str, ...], enclosed: dict[str, bytes]) -> tuple[str, ...]:
    """Stores the pieces that came, and returns the names of those that are still lacking."""
    for name in names:
        if name in _pieces or name in enclosed:
            _pieces[name] = _pieces.pop(name) if name in _pieces else bytearray(enclosed[name])
    excess = sum(map(len, _pieces.values())) - KEPT_BYTES
    while excess > 0 and (oldest := next(iter(_pieces))) not in names:
        excess -= len(_pieces.pop(oldest))
    return tuple(name for name in names if name not in _pieces)


@functools.lru_cache(maxsize=4)
def _unpack(names: tuple[str, ...]) -> Study:
    pickled, *arrays = (_pieces[name] for name in names)
    try:
        study: Study = pickle.loads(pickled, buffers=arrays)
    except (ImportError, AttributeError) as error:
        raise InputError(f"A worker cannot load the study ({error}); install the same code everywhere.") from None
    return study
