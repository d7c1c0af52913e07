"""Runs any study: hands out tasks, enters their outcomes, and keeps the archive up to date."""

import contextlib
import functools
import os
import pickle
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from pathlib import Path
from typing import Any, TypedDict, Unpack

from threadpoolctl import ThreadpoolController

from fastslp._errors import InputError, real_number, unknown, warn, whole_number
from fastslp._files import PathLike, check_archive_name, claim
from fastslp._limits import require_disk
from fastslp._stopping import deferred_signals
from fastslp._streams import resolve_seed
from fastslp.results import _archive
from fastslp.results._result import Result
from fastslp.studies import _tasks
from fastslp.studies._grid import Grid
from fastslp.studies._ledger import Ledger
from fastslp.studies._resuming import stored_part
from fastslp.studies._schedule import Schedule
from fastslp.studies._study import Study

CHECKPOINT_SECONDS = 3.0
CHECKPOINT_SHARE = 0.05  # Of the run's time, at most.
PRECISION_CAP = 100_000
ASSUMED_EXECUTOR_WORKERS = 16


class Running(TypedDict, total=False):
    """The options that every study takes.

    replicates: how many sets to draw for each size; with `target_se`, the most.
    target_se: stop each cell once the standard error of its mean is this small.
    seed: drawn if absent, or taken from the archive that is continued.
    workers: threads, all cores by default; with an executor, the tasks that it can run at once.
    executor: any concurrent.futures.Executor. It is left running.
    out: the archive. If it holds a part of this study, only the rest is computed.
    overwrite: start afresh, and replace whatever `out` holds.

    If the archive cannot be written in the end, the InputError has the finished result as its `result`.
    """

    replicates: int | None
    target_se: float | None
    seed: int | None
    workers: int | None
    executor: Executor | None
    out: PathLike | None
    overwrite: bool


class Unsaved(InputError):
    """The study is finished, but its archive could not be written."""

    result: Result


def run(grid: Grid, **running: Unpack[Running]) -> Result:
    for name in running.keys() - Running.__annotations__.keys():
        raise unknown("option", name, [*grid.first.options(), *Running.__annotations__])
    seed, out, executor = running.get("seed"), running.get("out"), running.get("executor")
    seed = None if seed is None else resolve_seed(seed)
    amount = _amount(grid, running.get("replicates"), running.get("target_se"))
    workers = _workers(running.get("workers"), executor)
    if out is not None:
        sources = [study.source._options() for study in grid.studies if study.source]
        check_archive_name(out, {source["table"] for source in sources if "table" in source})

    with contextlib.nullcontext() if out is None else claim(out) as path:
        with stored_part(None if running.get("overwrite") else path, grid, seed) as stored:
            chosen = stored.seed if stored else resolve_seed(seed)
            ledger = Ledger(grid, amount, chosen, stored, workers if executor is None else 1)
        schedule = Schedule(ledger, amount.get("target_se"), workers, 0.1 if executor is None else 0.3)
        keeper = _Keeper(schedule, path)
        if seed is None:
            print(f"The seed is {chosen}.", file=sys.stderr)
        with deferred_signals() as received:
            try:
                _compute(schedule, keeper, executor, received)
            finally:
                keeper.finish()
    result = ledger.requested(schedule.ends)
    for note in result.notes:
        warn(note)
    if keeper.failure:
        error = Unsaved(keeper.failure)
        error.result = result
        error.add_note("The study finished: this error's `result` has it, and `result.save(path)` writes it elsewhere.")
        raise error
    return result


def _workers(given: int | None, executor: Executor | None) -> int:
    if executor is None:
        return available_cores() if given is None else whole_number("workers", given, most=1024)
    if isinstance(executor, type) or not callable(getattr(executor, "submit", None)):
        raise InputError(f"The executor is a {type(executor).__name__}; give a concurrent.futures.Executor.")
    if hasattr(executor, "get_executor"):  # A Dask client, whose own futures are of another kind.
        raise InputError("The executor is a Dask client; give client.get_executor(pure=False).")
    return ASSUMED_EXECUTOR_WORKERS if given is None else whole_number("workers", given, most=100_000)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _amount(grid: Grid, replicates: int | None, target_se: float | None) -> dict[str, Any]:
    if replicates is None:
        replicates = grid.first.default_replicates if target_se is None else PRECISION_CAP
    amount: dict[str, Any] = {"replicates": whole_number("replicates", replicates)}
    return amount if target_se is None else amount | {"target_se": real_number("target_se", target_se, 1e-12)}


class _Keeper:
    """Writes the archive now and then. If it cannot, the study goes on, as there may be room later."""

    def __init__(self, schedule: Schedule, path: Path | None):
        self.ledger, self.schedule, self.path = schedule.ledger, schedule, path
        self.due, self.failure = time.monotonic() + CHECKPOINT_SECONDS, ""
        self.saved, total = schedule.progress
        if path and self.saved < total and schedule.target_se is None:
            require_disk(sum(self.ledger.whole[name].nbytes for name in self.ledger.whole), path)

    def checkpoint(self) -> None:
        if self.path and (started := time.monotonic()) >= self.due:
            known = self.failure
            self._save()
            if self.failure and not known:
                warn(f"{self.failure} The study goes on, and will try again.")
            now = time.monotonic()
            self.due = now + max(CHECKPOINT_SECONDS, (now - started) / CHECKPOINT_SHARE)

    def finish(self) -> None:
        self._save()
        done, total = self.schedule.progress
        if self.failure and done < total:
            warn(f"{self.failure} The latest replicates are not saved.")

    def _save(self) -> None:
        self.ledger.write_notes(self.schedule.ends, self.schedule.shortfalls())
        done = self.schedule.progress[0]
        # With nothing new, the file is left alone: a failed start must not replace what was there.
        if self.path and done != self.saved:
            try:
                _archive.write(self.ledger.for_archive(), self.path)
                self.saved, self.failure = done, ""
            except InputError as error:
                self.failure = str(error)


def _compute(schedule: Schedule, keeper: _Keeper, given: Executor | None, interruptions: list[int]) -> None:
    studies, seed = schedule.ledger.grid.studies, schedule.ledger.whole.seed
    name, stop = uuid.uuid4().hex, threading.Event()
    executor = ThreadPoolExecutor(schedule.workers, "fastslp") if given is None else given
    futures: dict[Future[_tasks.Outcome], _tasks.Task] = {}

    @functools.lru_cache(maxsize=4)
    def packed(point: int) -> bytes:
        return b"" if isinstance(executor, ThreadPoolExecutor) else _packed(studies[point])

    _tasks.local_runs[name] = studies, stop
    try:
        with _thread_pools(len(sys.modules)).limit(limits=1), _progress_bar(schedule) as show_progress:
            while not interruptions:
                while len(futures) < 2 * schedule.workers and (task := schedule.next_task()):
                    order = _tasks.RELEASE, name, packed(task.point), seed, task[:]
                    futures[executor.submit(_tasks.work, order)] = task
                if not futures:
                    break
                keeper.checkpoint()  # While the workers are busy.
                for future in wait(futures, 0.1, FIRST_COMPLETED).done:
                    schedule.accept(futures.pop(future), future.result())
                show_progress()
    except (BrokenExecutor, CancelledError) as error:
        raise workers_lost(error) from error
    finally:
        stop.set()
        for future in futures:
            future.cancel()
        del _tasks.local_runs[name]
        if given is None:
            executor.shutdown(wait=False)


def workers_lost(error: BaseException) -> InputError:
    return InputError(
        f"The workers were lost ({type(error).__name__}); check them and run again, which continues any archive."
    )


def _packed(study: Study) -> bytes:
    try:
        return pickle.dumps(study)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise InputError(f"The study cannot be sent to other processes ({error}); run it on threads.") from None


@functools.lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding the BLAS libraries takes milliseconds, so it is done again only after an import."""
    return ThreadpoolController()


@contextlib.contextmanager
def _progress_bar(schedule: Schedule) -> Iterator[Callable[[], None]]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        line = bar.add_task("Computing")
        yield lambda: bar.update(line, completed=schedule.progress[0], total=schedule.progress[1])
