"""What the commands that run a study have in common."""

import contextlib
import logging
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

from fastslp._errors import InputError, real_number
from fastslp._files import located
from fastslp.cli._flags import RunningFlags, given
from fastslp.cli._output import print_rows, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from fastslp.results._result import Result
    from fastslp.studies._grid import Grid
    from fastslp.studies._runner import Running
    from fastslp.studies._study import Study

TOLERANCE = 0.005


def running_options(flags: RunningFlags) -> "Running":
    names = ("replicates", "target_se", "seed", "workers", "out", "overwrite")
    return cast("Running", given(**{name: getattr(flags, name) for name in names}))


def conduct(study: "Study", flags: RunningFlags, tolerance: float = TOLERANCE) -> None:
    """Runs a study, and prints and plots its result."""
    from fastslp.studies._grid import Grid

    conduct_grid(Grid.single(study), running_options(flags), flags, tolerance)


def conduct_grid(grid: "Grid", options: "Running", flags: RunningFlags, tolerance: float) -> None:
    from fastslp.results._figures import figure_file, subject_of
    from fastslp.studies._runner import Unsaved, run

    real_number("The tolerance", tolerance, 0, 1)
    if flags.plot and (out := options.get("out")) and located(flags.plot) == located(out):
        raise InputError(f"The plot and the archive are both {flags.plot}; give them different names.")
    with contextlib.ExitStack() as stack:
        if flags.plot:
            subject = subject_of(grid.first.kind, grid.source_records())
            write_plot = stack.enter_context(figure_file(flags.plot, subject, flags.overwrite))
        if flags.scheduler:
            options = cast("Running", stack.enter_context(_cluster(flags.scheduler)) | options)
        stack.enter_context(announcing_compilation())
        try:
            result = run(grid, **options)
        except (KeyboardInterrupt, SystemExit):
            say(_farewell(options))
            raise
        except Unsaved as error:
            print_rows(error.result._rows(), flags.table_format)
            raise
        print_rows(result._rows(), flags.table_format)
        say(result.conclusion(tolerance=tolerance))
        if flags.plot:
            write_plot(figure_of(result))


def _farewell(options: "Running") -> str:
    if not options.get("out"):
        return "Stopped."
    afresh = options.get("overwrite") and options.get("seed") is None
    return f"Stopped. The same command{', without --overwrite,' if afresh else ''} continues from the archive."


def figure_of(result: "Result", quantity: str | None = None) -> "Figure":
    from fastslp.results._style import new_figure

    figure = new_figure()
    result.plot(figure.add_subplot(), quantity=quantity)
    return figure


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[dict[str, Any]]:
    from fastslp.studies._runner import workers_lost

    try:
        from distributed import Client, KilledWorker, comm
    except ImportError:
        raise InputError("--scheduler needs Dask; install it with pip install 'fastslp[dask]'.") from None
    # It logs tracebacks for what we report in a line.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        comm.get_address_host_port(address)  # A client made from a malformed address hangs as it closes.
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address} ({error}); check the address.") from None
    try:
        threads = sum(client.nthreads().values())
        if not threads:
            say("The scheduler has no workers yet; waiting for them.")
        yield {"executor": client.get_executor(pure=False), **given(workers=threads or None)}
    except KilledWorker as error:
        raise workers_lost(error) from None
    finally:
        with contextlib.suppress(OSError):  # Ctrl-C must not wait for a busy scheduler, which notices soon enough.
            client.close(timeout=0.5)


@contextlib.contextmanager
def announcing_compilation() -> Iterator[None]:
    from numba.core import event

    first = threading.Lock()

    class Announcer(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            if first.acquire(blocking=False):
                say("Compiling the kernels that this needs, for this CPU. Later runs start at once.")

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
