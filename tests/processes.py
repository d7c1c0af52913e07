"""Real processes for the tests of long studies, and the studies that they share."""

import contextlib
import multiprocessing
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import fastslp as fs

DATA = Path(__file__).parents[1] / "data"
MODEL = {"model": "spherical", "p": 5, "delta": 2.0}

# For each kind: a small study, and further members and groups, which are put before its own.
STUDIES = {
    "curve": (
        {"source": "C", "rules": ["euclidean", "perceptron:iterations=9"], "sizes": [12, "3+8"], "keep": ["weights"]},
        {"rules": ["fisher"], "sizes": [30]},
    ),
    "trajectory": (
        {"source": MODEL, "rules": ["perceptron:iterations=12"], "sizes": [6], "references": ["euclidean"]},
        {"rules": ["perceptron:iterations=25"], "sizes": [9]},
    ),
    "wishart": ({"p": [4, 20], "dof": [9]}, {"p": [7], "dof": [2]}),
    "select": (
        {"source": {"table": str(DATA / "breast-cancer.csv")}, "hidden": [2], "sizes": [6], "folds": 2}
        | {"iterations": 5, "protocol": "paper"},
        {"hidden": [0], "sizes": [4]},
    ),
}


def study(kind, *, wider=False):
    options, more = STUDIES[kind]
    return {"kind": kind, **options, **{key: more[key] + options[key] for key in more if wider}}


def assert_part(part, whole):
    """Every array of `part` equals `whole`'s at the same labels, bit for bit."""
    for name in part:
        places = [
            labels if axis == "replicate" else [whole.axes(name)[axis].index(label) for label in labels]
            for axis, labels in part.axes(name).items()
        ]
        if name != "note":  # It counts replicates.
            np.testing.assert_array_equal(part[name], whole[name][np.ix_(*places)], err_msg=name, strict=True)


def assert_same(one, other):
    assert {name: one.axes(name) for name in one} == {name: other.axes(name) for name in other}
    assert_part(one, other)
    assert (one.kind, one.seed, one.notes) == (other.kind, other.seed, other.notes)


def done(path):
    return np.count_nonzero(fs.load(path)["status"])


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.001)


@contextlib.contextmanager
def started(*arguments, **options):
    """`python -m fastslp`, under way."""
    line = [sys.executable, "-m", "fastslp", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def prepared(preparation, *arguments, log=None):
    """The command line in a process that first runs some code. It is forked with the imports done, to save time."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["fastslp.cli", "fastslp.studies._curve", "filelock", "pytest", "scipy.linalg"])
    process = context.Process(target=_main, args=(preparation, [*map(str, arguments)], log))
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def _main(preparation, arguments, log):
    from fastslp.cli import main

    if log:
        sys.stdout = sys.stderr = open(log, "w", buffering=1)  # noqa: SIM115
    exec(preparation, {})
    main(arguments)
