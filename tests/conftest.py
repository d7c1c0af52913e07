from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

from fastslp.cli import main

matplotlib.use("agg")
# Seeded, and with no deadline, since a first example may have to wait for the compiler.
settings.register_profile("fastslp", derandomize=True, deadline=None, database=None)
settings.load_profile("fastslp")


@pytest.fixture(scope="session")
def example_table():
    return Path(__file__).parents[1] / "data" / "breast-cancer.csv"


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """command("curve", "C") runs the command line in an empty folder, and gives the exit code, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code or 0, *capsys.readouterr()

    return run
