from typing import Annotated

from typer import Option

from fastslp._core.ties import TOLERANCE
from fastslp.cli._flags import Archive, Format, Measure, Priors, TableFormat, Tolerance, numbers
from fastslp.cli._output import print_rows, print_utf8, say


def show(
    archive: Archive,
    table_format: Format = TableFormat.table,
    priors: Priors = None,
    measure: Measure = None,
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
    from fastslp.results._result import differences_of, rows_of

    if study and (priors or compare or measure):
        raise InputError("--study does not combine with --priors, --compare or --measure; give one of them.")
    result = load(archive)
    if study:
        print_utf8(result.study_file())
        return
    weights = numbers("--priors", priors, float)
    if compare:
        rows, conclusion = differences_of(result, *compare, measure or "error", weights), ""
    else:
        rows = rows_of(result, for_reading=table_format == "table", priors=weights, measure=measure)
        conclusion = result.conclusion(tolerance=tolerance, priors=weights, measure=measure)
    say(f"A {result.kind} study with seed {result.seed}. {progress_note(result)}".strip())
    for note in result.notes:
        say(f"Note: {note}")
    print_rows(rows, table_format)
    say(conclusion)
