"""Times each job beside its peers, in turn and on one core, and prints the ratios."""

import itertools
import json
import math
import os
import time
from collections import defaultdict
from pathlib import Path

import pytest
from llvmlite.binding import get_host_cpu_name
from racing import ALL_CORES, peak_flops
from threadpoolctl import threadpool_limits

# Before JAX starts its threads, which inherit the core.
if ALL_CORES:
    os.sched_setaffinity(0, {max(ALL_CORES)})
os.environ["JAX_ENABLE_X64"] = "1"

STORED = Path(__file__).with_name("ratios.json")
CPU = " as ".join(filter(None, [get_host_cpu_name(), os.environ.get("NUMBA_CPU_NAME")]))
LEAST_SHARE = 0.7  # Of a stored ratio. Each side's time varies by up to 20% between runs.

CLOSE_TARGET, CLOSE_ROUNDS = 5, 25  # A close race needs more rounds, for both sides to meet an undisturbed core.

_ROWS, _LINES, _RATIOS = [], [], {}


def pytest_addoption(parser):
    parser.addoption("--tables", type=Path, help="a folder of tables, for the cases on real data")
    parser.addoption("--check-ratios", action="store_true", help="fail a job whose ratio is well below the stored one")
    parser.addoption("--store-ratios", action="store_true", help="store this run's ratios, for this kind of CPU")


def _stored():
    """Ratios by the CPU, with any other that the kernels are compiled for, and then by case."""
    return json.loads(STORED.read_text(encoding="utf-8")) if STORED.exists() else {}


@pytest.fixture(autouse=True)
def one_blas_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture
def report():
    """report(line) prints a line under the table of ratios."""
    return _LINES.append


@pytest.fixture
def race(benchmark, request):
    """race(job, ours, peers, target=...) times each Side, and returns their answers: ours, and the peers' by name.

    The ratio is the fastest peer's best time per unit over ours. `flops` is the useful arithmetic in one unit,
    where a single counts as half a double. `bare` is the seconds that its draws and sigmoids take by themselves, and
    `reads` those of reading the arithmetic's matrix. The ceiling is the ratio if we did nothing but the first, and
    either the second or the arithmetic at the core's peak, whichever takes longer.
    Jobs of one `family` also get the geometric mean of their ratios.
    """

    def run(job, ours, peers, *, target, unit="replicate", flops=None, bare=0, reads=0, family=None, rounds=None):
        answers = {name: side.run() for name, side in peers.items()}  # This compiles them, too.
        answer = ours.run()
        seconds, turns = dict.fromkeys(peers, math.inf), itertools.count()

        def time_peers():
            hopeless = 2 * min(seconds.values()) if next(turns) >= 4 else math.inf
            for name in [name for name in peers if seconds[name] <= hopeless]:
                started = time.perf_counter()
                peers[name].run()
                seconds[name] = min(seconds[name], (time.perf_counter() - started) / peers[name].units)

        rounds = rounds or (CLOSE_ROUNDS if 1 < target <= CLOSE_TARGET else 7)
        benchmark.pedantic(ours.run, setup=time_peers, rounds=rounds)
        own, best = benchmark.stats.stats.min / ours.units, min(seconds, key=seconds.get)
        share = flops / own / peak_flops() if flops else None
        benchmark.extra_info.update(seconds_per_unit={"fastslp": own, **seconds}, share_of_peak=share)
        ceiling = seconds[best] / (bare + max(flops / peak_flops(), reads)) if bare else None
        _ROWS.append((job, unit, own, best, seconds[best], target, share, ceiling, family))
        _RATIOS[request.node.nodeid] = ratio = float(f"{seconds[best] / own:.3g}")
        if request.config.getoption("--check-ratios"):
            stored = _stored().get(CPU, {}).get(request.node.nodeid)
            assert stored, f"No ratio is stored for {job} on {CPU}; run --store-ratios before the change."
            assert ratio >= LEAST_SHARE * stored, f"{job} has fallen from {stored} to {ratio} times the peer."
        return answer, answers

    return run


def _duration(seconds):
    scale, name = next((pair for pair in [(1, "s"), (1e-3, "ms"), (1e-6, "µs")] if seconds >= pair[0]), (1e-9, "ns"))
    return f"{seconds / scale:.3g} {name}"


def pytest_sessionfinish(session):
    if session.config.getoption("--store-ratios"):
        stored = _stored()
        stored.setdefault(CPU, {}).update(_RATIOS)
        STORED.write_text(json.dumps(stored, indent=1, sort_keys=True) + "\n", encoding="utf-8")


def pytest_terminal_summary(terminalreporter):
    write, families = terminalreporter.write_line, defaultdict(list)
    if _ROWS:
        write(f"\nThe core's peak is {peak_flops() / 1e9:.1f} GFLOP/s.\n")
        write("| Job | Per | fastslp | Fastest peer | Its time | Ratio | Aim | Of peak | Ceiling |")
        write("|---|---|--:|---|--:|--:|--:|--:|--:|")
    for job, unit, own, peer, theirs, target, share, ceiling, family in _ROWS:
        families[family].append(theirs / own)
        ratio = f"{theirs / own:.{1 if theirs < 20 * own else 0}f}" + (" (short)" if theirs / own < target else "")
        cells = (
            job,
            unit,
            _duration(own),
            peer,
            _duration(theirs),
            ratio,
            f"{target:g}",
            f"{share:.0%}" if share else "",
            f"{ceiling:.1f}" if ceiling else "",
        )
        write(f"| {' | '.join(cells)} |")
    write("")
    for family, ratios in families.items():
        if family:
            write(f"{family}: geometric mean {math.prod(ratios) ** (1 / len(ratios)):.1f}.")
    for line in _LINES:
        write(line)
