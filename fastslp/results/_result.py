"""The outcome of a study."""

import importlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import TYPE_CHECKING, Any

from fastslp._core.arrays import Array
from fastslp._core.errors import InputError, unknown
from fastslp._core.ties import TOLERANCE, checked_tolerance

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

Label = int | float | str
Row = dict[str, Any]

# Each kind has a module here, `_curve.py` and so on, with the functions rows, draw and conclusion.
KINDS = ("curve", "trajectory", "select", "wishart")


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Labelled arrays with a value per replicate: `result["error"]`, with its axes in `result.axes("error")`.

    Iterating gives the quantities' names. `study` holds the options with every default resolved. Results are made by
    studies and by `load`.
    """

    kind: str
    seed: int
    study: dict[str, Any]
    _arrays: dict[str, Array]
    _dimensions: dict[str, tuple[str, ...]]
    _labels: dict[str, Sequence[Label]]
    _sources: list[dict[str, Any]] = field(default_factory=list)
    _provenance: dict[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        shape = ", ".join(f"{axis}: {len(labels)}" for axis, labels in self.axes("status").items())
        return f"<Result of a {self.kind} study ({shape}) with {', '.join(self)}>"

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __getitem__(self, quantity: str) -> Array:
        if quantity not in self._arrays:
            raise unknown("quantity", quantity, self._arrays)
        return self._arrays[quantity]

    def axes(self, quantity: str) -> Mapping[str, Sequence[Label]]:
        """The names of a quantity's axes, in order, each with its labels."""
        self[quantity]
        return {axis: self._labels[axis] for axis in self._dimensions[quantity]}

    @property
    def notes(self) -> list[str]:
        """Why fits are missing, and what else changes how the numbers should be read."""
        from fastslp.results._notes import notes

        return notes(self)

    def summary(self, *, priors: Sequence[float] | None = None) -> "pd.DataFrame":
        """Means over the valid replicates, with standard errors. `priors` weighs the classes of a learning curve."""
        return _frame(self._rows(priors))

    def compare(self, first: object, second: object, *, quantity: str = "error") -> "pd.DataFrame":
        """`first` less `second`, paired on the replicates where both are valid. Each is a rule or a hidden size."""
        from fastslp.results._statistics import paired_rows

        return _frame(paired_rows(self, first, second, quantity))

    def conclusion(self, *, tolerance: float = TOLERANCE) -> str:
        """What the study shows, in words. Errors that differ by less than `tolerance` tie."""
        return str(self._view.conclusion(self, checked_tolerance(tolerance)))

    def plot(self, ax: "Axes | None" = None, *, quantity: str | None = None) -> "Axes":
        """Draws the study, or another of its quantities, on `ax` or on a new figure."""
        from fastslp.results._style import axes_or_new, finish

        ax = axes_or_new(ax)
        self._view.draw(self, ax, quantity)
        finish(ax)
        return ax

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Writes the archive that `out=` would have written."""
        from fastslp._core.files import check_archive_name, claim, refuse_existing
        from fastslp.results._archive import write

        check_archive_name(path)
        with claim(path) as destination:
            refuse_existing(destination, overwrite)
            write(self, destination)

    def study_file(self) -> str:
        """The TOML text that runs this study again."""
        import tomli_w

        study = dict(self.study)
        if self._sources and self._sources[0]["kind"] == "gaussian" and "model" not in study["source"]:
            stored = {name: self._sources[0][name].tolist() for name in ("means", "covariance")}
            study["source"] = stored | study["source"]
        # TOML's integers end at 2^63.
        return tomli_w.dumps(study | {"seed": self.seed if self.seed < 2**63 else str(self.seed)})

    @property
    def _view(self) -> ModuleType:
        return importlib.import_module(f"fastslp.results._{self.kind}")

    def _rows(self, priors: Sequence[float] | None = None) -> list[Row]:
        if priors is None:
            return list(self._view.rows(self))
        if self.kind != "curve":
            raise InputError(f"Priors weigh the classes of a learning curve, and this is a {self.kind} study.")
        return list(self._view.rows(self, priors))


def _frame(rows: list[Row]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows)
