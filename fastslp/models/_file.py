"""A fitted model as a file. docs/models.md describes the format, which every later release must read."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastslp._core.arrays import Array, Floats
from fastslp._core.errors import InputError
from fastslp._core.files import PathLike, refuse_existing
from fastslp._core.limits import require_memory
from fastslp._core.streams import STREAMS_VERSION, resolve_seed
from fastslp.models._model import Linear, Model, NetworkRecipe, Recipe, linear_model, network_model, pairs_of
from fastslp.networks._fit import Network
from fastslp.results import _hdf5
from fastslp.sources._dataset import Dataset

_Labels = Mapping[str, Sequence[Any]]


class Origin(NamedTuple):
    """All that decides a model but the seed. It holds none of the table's rows."""

    rule: dict[str, Any]  # Resolved. Applying the model never needs it, so an option may change its meaning later.
    classes: list[str]
    features: list[str]
    table_hash: str
    reading: dict[str, Any]

    @classmethod
    def of(cls, recipe: Recipe, table: Dataset) -> "Origin":
        if isinstance(recipe, NetworkRecipe):
            rule = {"name": "network", "hidden": recipe.hidden, **recipe.training.resolved(table.p, len(table.classes))}
        else:
            rule = recipe._resolved()
        reading = {name: value for name, value in (table._reading or {}).items() if name != "table"}
        return cls(rule, list(table.classes), list(table.features), table._record()["hash"], reading)


class Stored(NamedTuple):
    model: Model
    origin: Origin
    seed: int
    stopped_at: float | None


def fit_to_file(path: Path, recipe: Recipe, table: Dataset, seed: int | None, overwrite: bool) -> Stored:
    """`path` must be claimed. A file that holds this very model is no obstacle, and lends its seed if none is given."""
    origin, chosen = Origin.of(recipe, table), resolve_seed(seed)
    if path.exists() and not overwrite:
        with contextlib.suppress(InputError):
            earlier = read_model(path)
            if earlier.origin == origin and seed in (None, earlier.seed):
                chosen, overwrite = earlier.seed, True
    refuse_existing(path, overwrite)
    if isinstance(recipe, NetworkRecipe):
        network = network_model(*recipe, table.X, table.y, chosen)
        stored = Stored(network, origin, chosen, network.iteration)
    else:
        linear, extras = linear_model(recipe, table.X, table.y, chosen)
        stored = Stored(linear, origin, chosen, extras.get("stopped_at"))
    _write(path, stored, table.name)
    return stored


def _write(path: Path, stored: Stored, table_name: str) -> None:
    model, origin, seed, stopped_at = stored
    attributes = {
        "model": "network" if isinstance(model, Network) else "linear",
        "rule": json.dumps(origin.rule),
        "seed": str(seed),
        "table": json.dumps({"name": table_name, "hash": origin.table_hash, "reading": origin.reading}),
        "streams_version": STREAMS_VERSION,
        **({} if stopped_at is None else {"stopped_at": float(stopped_at)}),
    }
    labels: dict[str, Sequence[Any]] = {"class": origin.classes, "feature": origin.features}
    if isinstance(model, Network):
        arrays = {"mean": model.mean, "scale": model.scale, "codes": model.codes}
        for layer, units in {"hidden": model.hidden_weights, "output": model.output_weights}.items():
            if len(units):
                labels[layer] = range(len(units))
                arrays |= {f"{layer}_weights": units[:, :-1], f"{layer}_bias": units[:, -1]}
    else:
        labels["pair"] = [f"{a}-{b}" for a, b in pairs_of(len(origin.classes))]
        arrays = model._asdict()
    with _hdf5.creating(path, "model", attributes | _hdf5.provenance()) as file:
        _hdf5.write_axes(file, labels)
        for name, axes in _layout(labels).items():
            _hdf5.write_array(file, name, axes, arrays[name])


def read_model(path: PathLike) -> Stored:
    with _hdf5.opening(path) as file:
        if (kind := file.attrs["kind"]) != "model":
            raise InputError(f"{path} holds a {kind} study, not a model; make one with fastslp fit.")
        if (form := file.attrs["model"]) not in ("linear", "network"):
            raise InputError(f"{path} holds a {form} model, which this fastslp does not know; upgrade fastslp.")
        require_memory(sum(getattr(item, "nbytes", 0) for item in file.values()), str(path), "check the file")
        arrays, _, labels = _hdf5.read_arrays(file)
        _check(arrays, labels)
        model: Model
        if form == "linear":
            model = Linear(arrays["weights"], arrays["bias"])
        else:
            hidden = _layer(arrays, "hidden") if "hidden" in labels else np.empty((0, len(labels["feature"]) + 1))
            layers = hidden, _layer(arrays, "output")
            model = Network(arrays["mean"], arrays["scale"], *layers, arrays["codes"], int(file.attrs["stopped_at"]))
        rule, table = json.loads(file.attrs["rule"]), json.loads(file.attrs["table"])
        origin = Origin(rule, list(labels["class"]), list(labels["feature"]), table["hash"], table["reading"])
        return Stored(model, origin, int(file.attrs["seed"]), file.attrs.get("stopped_at"))


def _layout(labels: _Labels) -> dict[str, tuple[str, ...]]:
    """The axes of each array, in a file that has these axes."""
    if "pair" in labels:
        return {"weights": ("pair", "feature"), "bias": ("pair",)}
    hidden = {"hidden_weights": ("hidden", "feature"), "hidden_bias": ("hidden",)} if "hidden" in labels else {}
    output = {"output_weights": ("output", "hidden" if hidden else "feature"), "output_bias": ("output",)}
    return {"mean": ("feature",), "scale": ("feature",), **hidden, **output, "codes": ("class", "output")}


def _check(arrays: Mapping[str, Array], labels: _Labels) -> None:
    """`opening` reports a ValueError as a damaged file."""
    classes = len(labels["class"])
    if classes < 2 or ("pair" in labels and len(labels["pair"]) != classes * (classes - 1) // 2):
        raise ValueError("class")
    for name, axes in _layout(labels).items():
        values, shape = arrays[name], tuple(len(labels[axis]) for axis in axes)
        if values.shape != shape or values.dtype.kind != "f" or not np.isfinite(values).all():
            raise ValueError(name)
    if "pair" in labels and not arrays["weights"].any(axis=1).all():
        raise ValueError("weights")


def _layer(arrays: Mapping[str, Array], name: str) -> Floats:
    return np.column_stack([arrays[f"{name}_weights"], arrays[f"{name}_bias"]])
