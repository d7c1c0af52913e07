"""A fixed table of rows as a source."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from fastslp._core.arrays import Integers, finite_array
from fastslp._core.errors import InputError
from fastslp._core.labels import encode_labels
from fastslp._core.parts import Source
from fastslp.sources._source import Drawable
from fastslp.sources._table import TableSource


class Dataset(Drawable):
    """Rows X [rows, p] with labels y [rows].

    A learning set takes exactly N rows of each class without replacement, and is scored on all the other rows.
    `classes` holds the sorted labels, and `y` each row's position in it.
    """

    groups: Integers | None = None

    def __init__(self, X: ArrayLike, y: ArrayLike, *, name: str = "data", features: Sequence[str] | None = None):
        self.X = finite_array("X", X)
        if self.X.ndim != 2 or self.X.size == 0:
            raise InputError(f"X has shape {self.X.shape}; give a row for each example and a column for each feature.")
        self.classes, self.y = encode_labels(y, len(self.X))
        self.X.flags.writeable = self.y.flags.writeable = False
        self.name, self.p = str(name), self.X.shape[1]
        names: Any = getattr(X, "columns", range(1, self.p + 1))
        self.features = tuple(map(str, names if features is None else features))
        if len(self.features) != self.p:
            raise InputError(f"There are {len(self.features)} feature names for {self.p} columns; give one for each.")
        # Set by read_table: the options that read this table again, and a sentence on what was assumed.
        self._reading: dict[str, Any] | None = None
        self._assumed = ""

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {len(self.X)} rows, {self.p} features, {len(self.classes)} classes>"

    def _as_source(self) -> Source:
        return TableSource(self)
