from dataclasses import dataclass
from typing import Annotated

from typer import Option

from fastslp.cli._flags import RunningFlags, Sizes, SourceText, TableFlags, Tolerance, given, listed, numbers
from fastslp.cli._studies import TOLERANCE, conduct


@dataclass(frozen=True)
class NetworkFlags:
    """How a network is coded, trained and stopped."""

    coding: Annotated[str | None, Option(metavar="per-class|ordered", help="An output per class, or one.")] = None
    targets: Annotated[str | None, Option(help="As 0.1/0.9, or one for each ordered class: 0.1/0.5/0.9.")] = None
    optimiser: Annotated[str | None, Option(metavar="rprop|gradient", help="rprop needs no tuning.")] = None
    step: Annotated[str | None, Option(metavar="auto|NUMBER", help="The gradient's factor, or rprop's first.")] = None
    iterations: Annotated[int | None, Option(help="500 by default.")] = None
    stop: Annotated[str | None, Option(metavar="best|last|patience", help="Which weights to keep.")] = None
    patience: Annotated[int | None, Option(help="Iterations without improvement that end training; 10.")] = None
    transform: Annotated[str | None, Option(metavar="zscore|none", help="Fitted within each fold.")] = None


def select(
    source: SourceText,
    network: NetworkFlags,
    running: RunningFlags,
    table: TableFlags,
    hidden: Annotated[list[str] | None, Option(metavar="LIST", help="Hidden units; 0,2,4,8 by default.")] = None,
    sizes: Sizes = None,
    folds: Annotated[str, Option(metavar="COUNT|loo", help="Stratified folds, or leave one out.")] = "10",
    protocol: Annotated[
        str, Option(metavar="nested|paper", help="paper stops on the fold that it scores, which flatters.")
    ] = "nested",
    tolerance: Tolerance = TOLERANCE,
) -> None:
    """Choose a network's hidden size by cross-validation."""
    from fastslp.studies._select import Select

    options = given(hidden=numbers("--hidden", hidden), sizes=listed(sizes), **vars(network))
    count = int(folds) if folds.isdecimal() and len(folds) < 19 else folds
    conduct(Select(table.source(source), folds=count, protocol=protocol, **options), running, tolerance)
