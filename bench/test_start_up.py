import os
import subprocess
import sys
import time
from pathlib import Path

from racing import Side

SMALL = "curve C --rule euclidean --rule fisher --sizes 15,25 --replicates 100 --seed 1"
README = (Path(__file__).parents[1] / "README.md").read_text().partition(".venv/bin/fastslp ")[2].splitlines()[0]


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], check=True, capture_output=True, **options)


def test_a_small_curve(race):
    ours = Side(lambda: python("-m", "fastslp", *SMALL.split()), 1)
    peers = {"four imports": Side(lambda: python("-c", "import numba, scipy.linalg, h5py, pandas"), 1)}
    answer, _ = race("A small `fastslp curve`, start to end", ours, peers, target=round(1 / 1.5, 2), unit="run")
    assert b"fisher" in answer.stdout


def test_the_first_run(report, tmp_path):
    seconds = []
    for folder in (tmp_path / str(number) for number in range(7)):
        folder.mkdir()
        empty_cache, started = os.environ | {"NUMBA_CACHE_DIR": str(folder)}, time.perf_counter()
        finished = python("-m", "fastslp", *README.split(), cwd=folder, env=empty_cache)
        seconds.append(time.perf_counter() - started)
        assert b"Compiling" in finished.stderr
    best, median, worst = sorted(seconds)[::3]
    report(f"The README's command with nothing compiled: {best:.1f} s (aim 5); median {median:.1f}, worst {worst:.1f}.")
