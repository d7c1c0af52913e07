from typing import Annotated

from typer import Option

from fastslp._core.ties import TOLERANCE
from fastslp.cli._flags import Archive, Format, Priors, TableFormat, Tolerance, numbers
from fastslp.cli._output import print_rows, print_utf8, say


def show(
    archive: Archive,
    table_format: Format = TableFormat.table,
    priors: Priors = None,
    compare: Annotated[
        tuple[str, str] | None, Option(metavar="RULE RULE", help="Print the paired differences of two rules.")
    ] = None,
    study: Annotated[bool, Option("--study", help="Print the study file that made the archive.")] = False,
    tolerance: Tolerance = TOLERANCE,
) -> None:
    """Print an archive's table."""
    from fastslp._core.errors import InputError
    from fastslp.results._archive import load
    from fastslp.results._notes import progress_note
    from fastslp.results._statistics import paired_rows

    if bool(priors) + bool(compare) + study > 1:
        raise InputError("--priors, --compare and --study do not combine; give one of them.")
    result = load(archive)
    if study:
        print_utf8(result.study_file())
        return
    rows = paired_rows(result, *compare, "error") if compare else result._rows(numbers("--priors", priors, float))
    conclusion = "" if priors or compare else result.conclusion(tolerance=tolerance)
    say(f"A {result.kind} study with seed {result.seed}. {progress_note(result)}".strip())
    for note in result.notes:
        say(f"Note: {note}")
    print_rows(rows, table_format)
    say(conclusion)
