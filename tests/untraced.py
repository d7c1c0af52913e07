"""A pytest plugin that keeps the coverage tracer out of Numba's compiler, which it would slow a great deal."""

import sys
import threading

from numba.core import event


class _Pause(event.Listener):
    def __init__(self):
        self.tracers = {}  # For each thread, a stack, as the lock is taken again by the thread that holds it.

    def on_start(self, _):
        self.tracers.setdefault(threading.get_ident(), []).append(sys.gettrace())
        sys.settrace(None)

    def on_end(self, _):
        sys.settrace(self.tracers[threading.get_ident()].pop())


event.register("numba:compiler_lock", _Pause())
