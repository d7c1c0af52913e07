from typing import Annotated

from typer import Option

from fastslp.cli._flags import Keep, Rules, RunningFlags, Sizes, SourceText, TableFlags, Theory, given, listed, numbers
from fastslp.cli._studies import conduct


def trajectory(
    source: SourceText,
    running: RunningFlags,
    table: TableFlags,
    rules: Rules = None,
    sizes: Sizes = None,
    references: Annotated[
        list[str] | None, Option("--reference", metavar="RULE", help="Measure the angle to this rule. Repeat for more.")
    ] = None,
    checkpoints: Annotated[str | None, Option(metavar="LIST", help="Iterations to record, as 1,10,100.")] = None,
    keep: Keep = None,
    theory: Theory = False,
) -> None:
    """The perceptron's error along its iterations, beside the theory."""
    from fastslp.studies._trajectory import Trajectory

    options = given(rules=rules, sizes=listed(sizes), references=references, keep=keep)
    study = Trajectory(table.source(source), checkpoints=numbers("--checkpoints", checkpoints), **options)
    conduct(study, running, theory=theory)
