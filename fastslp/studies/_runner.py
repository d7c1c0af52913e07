"""Runs any study: hands out tasks, enters their outcomes, and keeps the archive up to date."""

import contextlib
import functools
import os
import pickle
import signal
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, TypedDict, Unpack

from threadpoolctl import ThreadpoolController

from fastslp._errors import InputError, real_number, unknown, warn, whole_number
from fastslp._files import PathLike, claim
from fastslp._streams import resolve_seed
from fastslp.results import _archive
from fastslp.results._result import Result
from fastslp.studies import _tasks
from fastslp.studies._grid import Grid
from fastslp.studies._ledger import Ledger
from fastslp.studies._resuming import stored_part
from fastslp.studies._schedule import Schedule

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
    overwrite: replace whatever `out` holds.
    """

    replicates: int | None
    target_se: float | None
    seed: int | None
    workers: int | None
    executor: Executor | None
    out: PathLike | None
    overwrite: bool


def run(grid: Grid, **running: Unpack[Running]) -> Result:
    for name in running.keys() - Running.__annotations__.keys():
        raise unknown("option", name, [*grid.first.options(), *Running.__annotations__])
    seed, out, executor = running.get("seed"), running.get("out"), running.get("executor")
    seed = None if seed is None else resolve_seed(seed)
    amount = _amount(grid, running.get("replicates"), running.get("target_se"))
    if executor is not None and not callable(getattr(executor, "submit", None)):
        raise InputError(f"The executor is a {type(executor).__name__}; give a concurrent.futures.Executor.")
    workers = running.get("workers")
    if workers is None:
        workers = available_cores() if executor is None else ASSUMED_EXECUTOR_WORKERS
    workers = whole_number("workers", workers, most=1024 if executor is None else 100_000)

    with contextlib.nullcontext() if out is None else claim(out) as path:
        stored = stored_part(path, grid, seed) if path and path.exists() and not running.get("overwrite") else None
        ledger = Ledger(grid, amount, stored.seed if stored else resolve_seed(seed), stored, 1 if executor else workers)
        if seed is None:
            print(f"The seed is {ledger.whole.seed}.", file=sys.stderr)
        schedule = Schedule(ledger, amount.get("target_se"), workers, 0.3 if executor else 0.1)
        keeper = _Keeper(ledger, schedule, path)
        with _deferred_signals() as received:
            try:
                _compute(schedule, keeper, executor, received)
            finally:
                keeper.finish()
    result = ledger.requested(schedule.ends)
    for note in result.notes:
        warn(note)
    return result


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _amount(grid: Grid, replicates: int | None, target_se: float | None) -> dict[str, Any]:
    if replicates is None:
        replicates = grid.first.default_replicates if target_se is None else PRECISION_CAP
    amount: dict[str, Any] = {"replicates": whole_number("replicates", replicates)}
    return amount if target_se is None else amount | {"target_se": real_number("target_se", target_se, 1e-12)}


class _Keeper:
    """Writes the archive now and then."""

    def __init__(self, ledger: Ledger, schedule: Schedule, path: Path | None):
        self.ledger, self.schedule, self.path = ledger, schedule, path
        self.due, self.saved = time.monotonic() + CHECKPOINT_SECONDS, schedule.progress[0]

    def checkpoint(self) -> None:
        if self.path and (started := time.monotonic()) >= self.due:
            self._save()
            self.due = time.monotonic() + max(CHECKPOINT_SECONDS, (time.monotonic() - started) / CHECKPOINT_SHARE)

    def finish(self) -> None:
        if not self._save():
            self._write_notes()

    def _write_notes(self) -> None:
        self.ledger.write_notes(self.schedule.ends, self.schedule.shortfalls())

    def _save(self) -> bool:
        # With nothing new, the file is left alone: a failed start must not replace what was there.
        done = self.schedule.progress[0]
        if self.path is None or done == self.saved:
            return False
        self.saved = done
        self._write_notes()
        _archive.write(self.ledger.for_archive(), self.path)
        return True


def _compute(schedule: Schedule, keeper: _Keeper, given: Executor | None, interruptions: list[int]) -> None:
    studies, seed = schedule.ledger.grid.studies, schedule.ledger.whole.seed
    name, stop = uuid.uuid4().hex, threading.Event()
    packed = b"" if given is None else pickle.dumps(studies)
    executor = ThreadPoolExecutor(schedule.workers, "fastslp") if given is None else given
    futures: dict[Future[_tasks.Outcome], _tasks.Task] = {}
    _tasks.local_runs[name] = studies, stop
    try:
        with _thread_pools(len(sys.modules)).limit(limits=1), _progress_bar(schedule) as show_progress:
            while not interruptions:
                while len(futures) < 2 * schedule.workers and (task := schedule.next_task()):
                    futures[executor.submit(_tasks.work, (_tasks.RELEASE, name, packed, seed, task[:]))] = task
                if not futures:
                    break
                for future in wait(futures, 0.1, FIRST_COMPLETED).done:
                    schedule.accept(futures.pop(future), future.result())
                show_progress()
                keeper.checkpoint()
    finally:
        stop.set()
        for future in futures:
            future.cancel()
        del _tasks.local_runs[name]
        if given is None:
            executor.shutdown(wait=False)


@functools.lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding the BLAS libraries takes milliseconds, so it is done again only after an import."""
    return ThreadpoolController()


@contextlib.contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Holds back Ctrl-C and SIGTERM until the archive is saved, and then lets them act as they would have."""
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: signal.getsignal(number) for number in numbers}
    handlers = {number: handler for number, handler in handlers.items() if handler not in (None, signal.SIG_IGN)}
    for number in handlers:
        signal.signal(number, lambda number, _: received.append(number))
    try:
        yield received
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if received and handlers[signal.Signals(received[0])] is signal.SIG_DFL:
            raise SystemExit(128 + received[0])
        if received:
            signal.raise_signal(received[0])
            raise KeyboardInterrupt  # The program's own handler returned, but the study is not whole.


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
