"""How the runner stops work that is under way: a kernel cannot be interrupted, so its callers look up between calls."""

import threading

# Multiply-adds that one call of a kernel may take: a tenth of a second or so.
WORK_PER_CALL = 500_000_000


class Stopped(BaseException):
    """The study was stopped, and this task's result is not wanted."""


class _Thread(threading.local):
    stop: threading.Event | None = None


_thread = _Thread()


def obey(stop: threading.Event) -> None:
    _thread.stop = stop


def check_stop() -> None:
    if _thread.stop is not None and _thread.stop.is_set():
        raise Stopped
