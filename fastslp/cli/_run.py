from pathlib import Path
from typing import Annotated

from typer import Argument

from fastslp._core.ties import TOLERANCE
from fastslp.cli._flags import RunningFlags, Theory, Tolerance
from fastslp.cli._output import say
from fastslp.cli._studies import conduct_grid, running_options


def run(
    study: Annotated[Path, Argument(metavar="STUDY.toml", help="A study file. Flags replace its running options.")],
    running: RunningFlags,
    tolerance: Tolerance = TOLERANCE,
    theory: Theory = False,
) -> None:
    """Run a study file, with its sweeps."""
    from fastslp.studies._study_file import prepare

    grid, options = prepare(study, running_options(running))
    for assumed in dict.fromkeys(one.source.assumed for one in grid.studies if one.source):
        say(assumed)
    conduct_grid(grid, options, running, tolerance, theory=theory)
