"""The compile cache, in a copy of the packages that has compiled nothing, and unusual settings of a machine."""

import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from processes import started

import fastslp
import fastslp_kernels
from fastslp_kernels.base import compiling, philox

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


def test_a_damaged_cache_is_made_again_and_the_bits_are_those_of_a_first_run(site):
    # Optimised a second time, this kernel's helper rounds the inverse's square in another way.
    def bits(name):
        study = ["gamma", "--p", "4,20", "--dof", "9", "--replicates", "400", "--seed", "1", "--out", name]
        [(_, compiled)] = run(study, site)
        return fastslp.load(site / name)["inverse_square"].tobytes(), compiled

    first, _ = bits("first.h5")
    [stored] = site.rglob("*.nbc")
    assert bits("cached.h5") == (first, False)
    stored.write_bytes(b"")
    assert bits("again.h5") == (first, True) and bits("mended.h5") == (first, False)


def test_a_cached_file_is_used_only_if_it_is_whole(tmp_path):
    files = compiling._Files(tmp_path, "kernel", "stamp")
    files.save("signature", list(range(1000)))
    [stored] = tmp_path.iterdir()
    whole = stored.read_bytes()
    assert files.load("signature") == list(range(1000))
    for harmed in (b"", whole[:20], whole[:-1], bytes(len(whole)), whole[:500] + bytes(9) + whole[509:]):
        stored.write_bytes(harmed)
        assert files.load("signature") is None


def test_a_kernel_shares_no_code_with_another():
    def twice(key, out):
        philox.fill_normal(out[0], key, 0, 0, 0)
        philox.fill_normal(out[1], key, 1, 0, 0)

    fresh = compiling.kernel(twice)
    fresh._cache.disable()
    fresh(1, np.empty((2, 16)))
    [compiled] = fresh.overloads.values()
    copies = [one for one in compiled.library.get_defined_functions() if "fill_normal" in one.name]
    assert [one.linkage.name for one in copies] == ["private"]


def test_without_the_compiler_a_study_is_refused_in_a_line():
    with started(*CURVE, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}) as process:
        _, errors = process.communicate()
    assert process.returncode == 2 and errors.startswith("Error: NUMBA_DISABLE_JIT is set") and errors.count("\n") == 1


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_stdout_that_lacks_a_character_loses_nothing(encoding, tmp_path):
    rules, out = [{"name": "euclidean", "label": "é漢"}], str(tmp_path / "a.h5")
    fastslp.learning_curve(fastslp.Gaussian.spherical(3, 2), rules, [5], replicates=9, seed=1, out=out)

    def shown(*flags):
        line = [sys.executable, "-m", "fastslp", "show", out, *flags]
        return subprocess.run(line, env=os.environ | {"PYTHONIOENCODING": encoding}, capture_output=True, check=True)

    header, row = shown().stdout.decode(encoding).splitlines()
    label = "é漢".encode(encoding, "backslashreplace").decode(encoding)
    assert row.startswith(label) and header.index("size") == len(label) + 2
    table = shown("--format", "csv")
    assert "é漢," in table.stdout.decode() and b"in UTF-8" in table.stderr
    assert '"é漢"' in shown("--study").stdout.decode()
