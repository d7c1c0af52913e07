"""A copy of the packages that has compiled nothing, as after an installation."""

import contextlib
import os
import shutil
from pathlib import Path

import pytest
from processes import started

import fastslp
import fastslp_kernels

# The two jobs with the least to compile.
CURVE = ["curve", "spherical:p=3,delta=2", "--rule", "euclidean", "--sizes", "5", "--seed", "1", "--format", "csv"]
GAMMA = ["gamma", "--p", "3", "--dof", "20", "--replicates", "9", "--seed", "1", "--format", "csv"]


@pytest.fixture
def site(tmp_path):
    for package in (fastslp, fastslp_kernels):
        folder = Path(package.__file__).parent
        shutil.copytree(folder, tmp_path / package.__name__, ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def run(study, site, count=1):
    """The table of each of several processes started together, and whether it compiled."""
    (site / "file").touch()
    # Nobody, root included, can make a folder beneath a plain file.
    homeless = {"HOME": str(site / "file"), "XDG_CACHE_HOME": str(site / "file"), "NUMBA_CACHE_DIR": ""}
    with contextlib.ExitStack() as stack:
        # Python looks in the working folder first.
        processes = [stack.enter_context(started(*study, cwd=site, env=os.environ | homeless)) for _ in range(count)]
        outputs = [process.communicate() for process in processes]
    assert [process.returncode for process in processes] == [0] * count, outputs
    return [(table, "Compiling" in notes) for table, notes in outputs]


def test_it_runs_where_nothing_can_be_written(site, command):
    for module in list(site.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    assert run(CURVE, site) == [(command(*CURVE)[1], True)]
    assert not list(site.rglob("*.nb[ic]"))


def test_several_processes_compile_at_once_and_leave_a_sound_cache(site, command):
    together, expected = run(GAMMA, site, 3), command(*GAMMA)[1]
    assert [table for table, _ in together] == [expected] * 3 and sum(compiled for _, compiled in together) > 1
    assert run(GAMMA, site) == [(expected, False)]
