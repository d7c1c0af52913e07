from pathlib import Path
from typing import Annotated

from typer import Argument

from fastslp.cli._flags import DialectFlags, Format, TableFormat
from fastslp.cli._output import announcing_compilation, print_rows, say


def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file from fastslp fit.")],
    source: Annotated[Path, Argument(metavar="TABLE", help="Rows of the model's features, with or without labels.")],
    dialect: DialectFlags,
    table_format: Format = TableFormat.table,
) -> None:
    """Print a stored model's label for each row of a table."""
    from fastslp._core.arrays import finite_array
    from fastslp.models._file import read_model
    from fastslp.models._model import predictions
    from fastslp.tables._features import read_features

    stored = read_model(model)
    classes, features = stored.classes, stored.features
    new = read_features(
        source.expanduser(), features, reading=stored.table["reading"], classes=classes, **dialect.given()
    )
    X = new.X
    say(f"Read {len(X):,} row{'s' * (len(X) != 1)} from {source}.")
    with announcing_compilation():
        chosen = predictions(stored.fit, finite_array(str(source), X, gaps=True))
    predicted = zip(new.rows, chosen.tolist(), strict=True)
    print_rows([{"row": row, "predicted": classes[k]} for row, k in predicted], table_format)
