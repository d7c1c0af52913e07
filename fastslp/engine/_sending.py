"""Hands tasks to an executor, and sends a worker in another process only those parts of a study that it lacks."""

import hashlib
import pickle
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait

from fastslp._core.errors import InputError
from fastslp.engine import _tasks
from fastslp.engine._study import Study
from fastslp.engine._tasks import Lacking, Outcome, Parcel, Task

SMALL_BYTES = 2**15  # A piece up to this size goes with every task, which costs less than being asked for it.


class Courier:
    """An executor cannot be told which worker to use. So a worker hands a task back if it lacks a piece of the study,
    and the task goes out again with that piece. Others that it hands back meanwhile wait for that one.
    """

    def __init__(self, executor: Executor, run: str, studies: list[Study], seed: int):
        self.executor, self.run, self.studies, self.seed = executor, run, studies, seed
        self._futures: dict[Future[Outcome | Lacking], tuple[Task, Lacking | None]] = {}
        self._waiting: dict[Lacking, list[Task]] = {}
        self._names: dict[int, tuple[str, ...]] = {}  # Of each point's pieces. The points of a sweep share a table's.
        self._pieces: dict[str, memoryview] = {}

    def __len__(self) -> int:
        return len(self._futures) + sum(map(len, self._waiting.values()))

    def send(self, task: Task, lacking: Lacking | None = None) -> None:
        parcel = ((), {}) if isinstance(self.executor, ThreadPoolExecutor) else self._parcel(task.point, lacking)
        order = _tasks.RELEASE, self.run, parcel, self.seed, task[:]
        self._futures[self.executor.submit(_tasks.work, order)] = task, lacking

    def arrivals(self, seconds: float) -> Iterator[tuple[Task, Outcome]]:
        for future in wait(self._futures, seconds, FIRST_COMPLETED).done:
            (task, supplied), answer = self._futures.pop(future), future.result()
            for waiting in self._waiting.pop(supplied) if supplied else []:
                self.send(waiting)
            if isinstance(answer, Outcome):
                yield task, answer
                continue
            if supplied:  # It reached yet another worker. With every piece, it cannot come back again.
                answer = answer._replace(names=self._names[task.point])
            if answer in self._waiting:
                self._waiting[answer].append(task)
            else:
                self._waiting[answer] = []
                self.send(task, answer)

    def cancel(self) -> None:
        for future in self._futures:
            future.cancel()

    def _parcel(self, point: int, lacking: Lacking | None) -> Parcel:
        if point not in self._names:
            pieces = _pickled(self.studies[point])
            self._names[point] = tuple(hashlib.sha256(piece).hexdigest() for piece in pieces)
            self._pieces.update(zip(self._names[point], pieces, strict=True))
        names, asked = self._names[point], lacking.names if lacking else ()
        enclosed = (name for name in names if name in asked or self._pieces[name].nbytes <= SMALL_BYTES)
        return names, {name: bytes(self._pieces[name]) for name in enclosed}


def _pickled(study: Study) -> list[memoryview]:
    """The pickle, and then the memory of each large array in it."""
    import cloudpickle

    arrays: list[memoryview] = []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes <= SMALL_BYTES:
            return True
        arrays.append(buffer.raw())
        return False

    try:
        return [memoryview(cloudpickle.dumps(study, protocol=5, buffer_callback=stays_inside)), *arrays]
    except (pickle.PicklingError, AttributeError, TypeError, RuntimeError) as error:
        raise InputError(f"The study cannot be sent to other processes ({error}); run it on threads.") from None
