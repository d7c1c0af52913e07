"""A result as a file. docs/archive.md describes the format."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from fastslp._core.errors import InputError
from fastslp._core.files import PathLike
from fastslp._core.limits import require_memory
from fastslp._core.status import MEANINGS
from fastslp.results import _hdf5
from fastslp.results._result import KINDS, Result

_PROVENANCE = ("streams_version", "versions", "cpu")


def write(result: Result, path: Path) -> None:
    """`path` must be claimed."""
    attributes = {"study": json.dumps(result.study), "seed": str(result.seed)}
    with _hdf5.creating(path, result.kind, attributes | _hdf5.provenance() | result._provenance) as file:
        _hdf5.write_axes(file, result._labels)
        for name, values in result._arrays.items():
            _hdf5.write_array(file, name, result._dimensions[name], values)
        file["status"].attrs["flag_values"] = np.array(list(MEANINGS), np.int8)
        file["status"].attrs["flag_meanings"] = " ".join(name for name, _ in MEANINGS.values())
        sources = file.create_group("sources", track_order=True)
        for number, record in enumerate(result._sources):
            _hdf5.write_record(sources.create_group(str(number), track_order=True), record)


def load(path: PathLike) -> Result:
    """The result in an archive, finished or not.

    Args:
        path: A file from `out=` or `Result.save`, of this release or an earlier one.

    Examples:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = fs.learning_curve(fs.Gaussian.named("C"), ["euclidean"], [15], seed=7, out=f"{folder}/curve.h5")
        ...     fs.load(f"{folder}/curve.h5").seed
        7
    """
    with opened(path) as stored:
        arrays = stored._arrays
        require_memory(sum(one.nbytes for one in arrays.values()), str(path), "read it in parts, with xarray or h5py")
        return replace(stored, _arrays={name: one[...] for name, one in arrays.items()})


@contextlib.contextmanager
def opened(path: PathLike) -> Iterator[Result]:
    """A result whose numbers are read from the file when they are indexed."""
    with _hdf5.opening(path) as file:
        kind = file.attrs["kind"]
        if kind == "model":
            raise InputError(
                f"{path} holds a model, not a study; see it with fastslp show, or apply it with fastslp predict."
            )
        if kind not in KINDS:
            raise InputError(f"{path} holds a {kind}, not a study that this fastslp knows; upgrade fastslp.")
        attributes = {name: np.asarray(file.attrs[name]).item() for name in _PROVENANCE}
        sources = [_hdf5.read_record(group) for group in file["sources"].values()]
        study, seed = json.loads(file.attrs["study"]), int(file.attrs["seed"])
        stored = Result(kind, seed, study, *_hdf5.read_arrays(file, lazily=True), sources, attributes)
        if not {"status", "note"} <= set(stored):
            raise ValueError("An array is missing.")
        yield stored
