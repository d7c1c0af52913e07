"""Studies written down in TOML."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack, cast

from fastslp._errors import InputError
from fastslp._files import PathLike
from fastslp.results._result import Result
from fastslp.studies._grid import Grid
from fastslp.studies._runner import Running, run
from fastslp.studies._sweeps import RUNNING_KEYS, make_grid

LARGEST_FILE = 50 * 2**20


def run_study(study: PathLike | Mapping[str, Any], **running: Unpack[Running]) -> Result:
    """Runs a study file, or a dictionary of the same shape. Running options given here replace the file's.

    A list in place of one value sweeps that option, and gives the result an axis of its name.
    """
    grid, options = prepare(study, running)
    return run(grid, **options)


def prepare(study: PathLike | Mapping[str, Any], running: Running) -> tuple[Grid, Running]:
    if isinstance(study, Mapping):
        options, folder, grid = study, Path(), make_grid(study, Path())
    else:
        path = Path(study).expanduser()
        options, folder = _read(path), path.parent
        try:
            grid = make_grid(options, folder)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    written = {name: options[name] for name in RUNNING_KEYS if name in options}
    if "out" in written:
        written["out"] = folder / Path(str(written["out"])).expanduser()
    if isinstance(seed := written.get("seed"), str) and seed.isdecimal():  # Too large for a TOML integer.
        written["seed"] = int(seed)
    return grid, cast(Running, written | {name: value for name, value in running.items() if value is not None})


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is over {LARGEST_FILE >> 20} MB, too large for a study file; check the name.")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}; check the name.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save the study file as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}; mend it there.") from None
