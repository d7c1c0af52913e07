from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fastslp._core.errors import InputError
from fastslp.cli._flags import Format, Overwrite, TableFormat
from fastslp.cli._output import announcing_compilation, print_rows, say
from fastslp.cli._studies import farewell
from fastslp.papers._catalogue import SEED, Experiment, chosen


def reproduce(
    names: Annotated[list[str] | None, Argument(metavar="[NAME]...", help="Experiments; all by default.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="The folder. Run again to continue or extend it.")] = None,
    quick: Annotated[bool, Option("--quick", help="Few replicates: a minute or two, and fewer verdicts.")] = False,
    list_only: Annotated[bool, Option("--list", help="List the experiments, and run nothing.")] = False,
    seed: Annotated[int, Option(help="Of every study.")] = SEED,
    workers: Annotated[int | None, Option(help="Threads; all cores by default.")] = None,
    overwrite: Overwrite = False,
    table_format: Format = TableFormat.table,
) -> None:
    """Reproduce the two papers: archives, figures, and a report that judges each claim."""
    experiments = chosen(names or [])
    if list_only:
        rows = [{"name": one.name, "paper": one.paper, "place": one.place, "title": one.title} for one in experiments]
        print_rows(rows, table_format)
        return
    if out is None:
        raise InputError("There is no folder to write to; give --out DIR, or --list to see the experiments.")

    from fastslp.papers import _report, _reproduce

    def announce(experiment: Experiment) -> None:
        say(f"{experiments.index(experiment) + 1}/{len(experiments)} {experiment.name}: {experiment.title}")

    folder = out.expanduser()
    with announcing_compilation():
        try:
            sections = _reproduce.reproduce(
                experiments, folder, quick=quick, seed=seed, workers=workers, overwrite=overwrite, announce=announce
            )
        except (KeyboardInterrupt, SystemExit):
            say(farewell(overwrite, "archives"))
            raise
    print_rows([{"experiment": name} | _report.tally(one.claims) for name, one in sections.items()], table_format)
    say(f"The report is {folder / _reproduce.REPORT}, and every claim is in {folder / _reproduce.CLAIMS}.")
