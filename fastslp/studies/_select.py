"""Choosing a network: the cross-validated error of each hidden size at each size."""

import inspect
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, Unpack

import numpy as np

from fastslp._core.arrays import Array, Floats
from fastslp._core.errors import InputError, unknown, whole_number
from fastslp._core.sets import labels_of
from fastslp._core.sizes import Counts, Size, class_counts, size_label
from fastslp._core.streams import stream_key
from fastslp.engine._grid import Grid
from fastslp.engine._runner import run
from fastslp.engine._running import Running
from fastslp.engine._study import Study, as_label, as_list, checked_source, refuse_repeats
from fastslp.networks._floor import least_mse, places_on_line
from fastslp.networks._options import STOPS, Coding, Optimiser, Stop, Training, Transform, checked_hidden
from fastslp.networks._rows import Part
from fastslp.networks._training import Trainer
from fastslp.networks._validation import cross_validate, final_prediction_error
from fastslp.results._result import Label, Result
from fastslp.sources._dataset import Dataset
from fastslp.sources._gaussian import Gaussian
from fastslp.sources._source import Source
from fastslp_kernels.base import status

DEFAULT_HIDDEN = (0, 2, 4, 8)
DEFAULT_SIZE = 100
PROTOCOLS = ("nested", "paper")
FRESH_ROWS, FRESH_FLOATS = 30_000, 2**22  # The sample that measures a model's true error has at most so many.
TRACE_POINTS = 120


def select_network(
    source: Source,
    hidden: Iterable[int] | int = DEFAULT_HIDDEN,
    sizes: Iterable[Size] | Size | None = None,
    *,
    folds: int | Literal["loo"] = 10,
    protocol: Literal["nested", "paper"] = "nested",
    coding: Coding | None = None,
    targets: Sequence[float] | str = (0.1, 0.9),
    optimiser: Optimiser = "rprop",
    step: float | Literal["auto"] = "auto",
    iterations: int = 500,
    stop: Stop = "best",
    patience: int = 10,
    transform: Transform = "zscore",
    **running: Unpack[Running],
) -> Result:
    """Cross-validates networks of logistic units with each number of `hidden` units, after Chilingaryan and Vardanyan.

    `folds` are stratified; "loo" leaves out one row at a time. The `paper` protocol keeps the weights that do best on
    the fold that then scores them, which flatters them. `nested` chooses the iteration by five folds of the training
    part. A table's size is all its rows unless `sizes` says otherwise, and a model's is 100 rows per class.

    The result has, as [hidden, size, replicate]: the held-out misclassification rate `error` and squared error `mse`,
    both with equal weight on each class; `fpe` = mse (1 + 2 weights / rows); `training_error`, `training_mse` and
    `kept_iteration`; and for a model `true_error` and `true_mse`. These follow `stop`. Each is also there for all three
    stopping rules on the same runs, as `error_by_stop` and so on.
    """
    options = {name: value for name, value in locals().items() if name != "running"}
    return run(Grid.single(Select(**options)), **running)


class Select(Study):
    kind = "select"
    member_axis = member_option = "hidden"
    list_options = ("targets",)
    default_replicates = 10
    source: Source
    # Study files take their keys from here: those of select_network, less the running options.
    __signature__ = inspect.Signature(list(inspect.signature(select_network).parameters.values())[:-1])

    def __init__(
        self,
        source: Source,
        *,
        hidden: object = DEFAULT_HIDDEN,
        sizes: object = None,
        folds: object = 10,
        protocol: str = "nested",
        coding: Coding | None = None,
        **training: Any,
    ):
        self.source, classes = checked_source(source), len(checked_source(source).classes)
        if not isinstance(protocol, str) or protocol not in PROTOCOLS:
            raise unknown("protocol", protocol, PROTOCOLS)
        if isinstance(folds, str) and folds != "loo":
            raise InputError(f"folds is {folds!r}; give a whole number, or loo to leave out one row at a time.")
        self.protocol, self.folds = protocol, None if isinstance(folds, str) else whole_number("folds", folds, 2)
        self.places = places_on_line(source)
        self.training = Training(coding=self._default_coding() if coding is None else coding, **training)
        units = [checked_hidden(one) for one in as_list("hidden", hidden)]
        refuse_repeats("hidden size", units)
        self.members = list(units)
        self.trainers = [Trainer(self.training, source.p, one, classes) for one in units]
        if sizes is None:
            sizes = [source._class_sizes.tolist() if isinstance(source, Dataset) else DEFAULT_SIZE]
        self.counts = [self._checked_counts(size) for size in as_list("sizes", sizes)]
        self.groups = [size_label(counts) for counts in self.counts]
        refuse_repeats("size", self.groups)
        self.traced = np.unique(np.geomspace(1, self.training.iterations, TRACE_POINTS).round().astype(np.int64))
        fresh = max(min(FRESH_ROWS, FRESH_FLOATS // source.p) // classes, 10)
        self.fresh_counts = (fresh,) * classes if isinstance(source, Gaussian) else ()

    def _default_coding(self) -> Coding:
        """One output suits classes that lie in order along a line, and few others."""
        gaps = None if self.places is None else np.diff(self.places)
        return "ordered" if gaps is not None and ((gaps >= 0).all() or (gaps <= 0).all()) else "per-class"

    def _checked_counts(self, size: Size) -> Counts:
        counts = class_counts(size, len(self.source.classes))
        named = f"The size {size_label(counts)}"
        available = self.source._class_sizes if isinstance(self.source, Dataset) else [math.inf] * len(counts)
        for label, wanted, rows in zip(self.source.classes, counts, available, strict=True):
            if wanted > rows:
                raise InputError(f"{named} is more than the {rows} rows of class {label!r}; use at most {rows}.")
            # One row to hold out and one to train on; nested stopping splits the training rows again.
            least = 2 if self.protocol == "paper" else 4 if self.folds == 2 else 3
            if wanted < least:
                remedy = "use a larger size" if rows >= least else "leave that class out with --classes"
                raise InputError(
                    f"{named} has {wanted} of class {label!r}, and these folds need {least} rows; {remedy}."
                )
        if self.folds and self.folds > sum(counts):
            raise InputError(f"{named} has {sum(counts)} rows for {self.folds} folds; use fewer folds, or loo.")
        return counts

    def options(self) -> dict[str, Any]:
        own = {"hidden": self.members, "sizes": self.groups, "folds": self.folds or "loo", "protocol": self.protocol}
        return own | self.training.model_dump(mode="json")

    def axes(self) -> dict[str, Sequence[Label]]:
        classes = [as_label(name) for name in self.source.classes]
        return {"class": classes, "stopping": list(STOPS), "iteration": self.traced.tolist()}

    def quantities(self) -> dict[str, tuple[str, ...]]:
        true = ["true_error", "true_mse"] if self.fresh_counts else []
        stopped = ["error", "mse", "fpe", "training_error", "training_mse", "kept_iteration", *true]
        return {
            **dict.fromkeys([*stopped, "error_row_se", "mse_row_se", "trace_kept_iteration", "trace_kept_mse"], ()),
            **{f"{name}_by_stop": ("stopping",) for name in stopped},
            "class_error": ("class",),
            "training_trace": ("iteration",),
            "validation_trace": ("iteration",),
        }

    def working_floats(self, group: int) -> int:
        rows = sum(self.counts[group]) + sum(self.fresh_counts)
        return max(trainer.working_floats(rows) for trainer in self.trainers)

    def compute(
        self, group: int, members: Sequence[int], seed: int, first: int, count: int
    ) -> Iterator[dict[str, Array]]:
        counts = self.counts[group]
        # A draw from a table is in random order, so even all its rows give new folds each time.
        sets = _parts(self.source._draw(counts, seed, first, count).rows, counts)
        fresh: Sequence[Part | None] = [None] * count
        if isinstance(self.source, Gaussian):
            fresh = _parts(self.source._sampler.draw(self.fresh_counts, seed, first, count, "test"), self.fresh_counts)
        for member in members:
            key = stream_key(seed, f"network {self.members[member]}", counts)
            values = [self._replicate(self.trainers[member], sets[i], fresh[i], key, first + i) for i in range(count)]
            arrays = {name: np.array([one[name] for one in values], np.float64) for name in values[0]}
            yield arrays | {"status": np.full(count, status.DONE, np.int8)}

    def _replicate(self, trainer: Trainer, whole: Part, fresh: Part | None, key: int, number: int) -> dict[str, Any]:
        rows, stop = len(whole.rows), STOPS.index(self.training.stop)
        found = cross_validate(trainer, whole, fresh, self.folds or rows, self.protocol == "nested", key, number)
        error, mse = ((losses * whole.shares).sum(axis=1) for losses in (found.mistakes, found.squares))
        fpe = final_prediction_error(mse, trainer.shape.weights, rows)
        by_stop, traced = {"error": error, "mse": mse, "fpe": fpe, **found.means}, found.first_run
        return {
            **{name: values[stop] for name, values in by_stop.items()},
            **{f"{name}_by_stop": values for name, values in by_stop.items()},
            "class_error": _class_means(found.mistakes[stop], whole),
            "error_row_se": _row_se(found.mistakes[stop], whole),
            "mse_row_se": _row_se(found.squares[stop], whole),
            "training_trace": traced.training_mse[self.traced],
            "validation_trace": traced.validation_mse[self.traced],
            "trace_kept_iteration": traced.kept_at[stop],
            "trace_kept_mse": traced.validation_mse[traced.kept_at[stop]],
        }

    def constants(self) -> dict[str, tuple[tuple[str, ...], Array]]:
        values: dict[str, Any] = {"weight_count": [[trainer.shape.weights] for trainer in self.trainers]}
        codes = self.trainers[0].codes
        # The squared error of giving one class's code for the nearest other's: it turns points of error into mse.
        values["mistake_mse"] = np.sort(((codes[:, None] - codes) ** 2).mean(axis=2), axis=1)[:, 1].min()
        if isinstance(self.source, Gaussian):
            values["bayes_error"] = self.source.bayes_error
            values["bayes_mse"] = math.nan if self.places is None else least_mse(self.places, codes)
        shape = len(self.members), len(self.groups)
        return {name: ((), np.full(shape, value, np.float64)) for name, value in values.items()}

    def cell_notes(self, member: int, group: int, values: Mapping[str, Array]) -> list[str]:
        kept = values["kept_iteration"][values["status"] == status.DONE]
        if self.training.stop != "last" and kept.size and kept.mean() > 0.95 * self.training.iterations:
            return ["the validation error was still falling when training ended; try more iterations."]
        return []


def _parts(sets: Floats, counts: Counts) -> list[Part]:
    labels = labels_of(counts)
    return [Part.balanced(rows, np.arange(labels.size), labels) for rows in sets]


def _class_means(losses: Floats, part: Part) -> Floats:
    return np.asarray(np.bincount(part.labels, losses) / np.bincount(part.labels))


def _row_se(losses: Floats, part: Part) -> float:
    """The standard error of the mean of the class means, were the rows' losses independent."""
    counts = np.bincount(part.labels)
    variances = np.bincount(part.labels, (losses - _class_means(losses, part)[part.labels]) ** 2) / (counts - 1)
    return math.sqrt((variances / counts).sum()) / len(counts)
