"""Whether an archive holds an earlier part of the study that is asked for."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from fastslp._core.errors import InputError, warn
from fastslp._core.streams import STREAMS_VERSION
from fastslp.engine._grid import Grid
from fastslp.results._archive import opened
from fastslp.results._hdf5 import provenance
from fastslp.results._result import Label, Result

_REMEDY = "choose another name, or give --overwrite to replace it"


@contextlib.contextmanager
def stored_part(path: Path | None, grid: Grid, seed: int | None) -> Iterator[Result | None]:
    """What `path` holds of this study, open for reading. Anything else is refused."""
    if path is None or not path.exists():
        yield None
        return
    with contextlib.ExitStack() as stack:
        try:
            stored = stack.enter_context(opened(path))
        except InputError as error:
            cause, _, remedy = str(error).rpartition("; ")
            raise InputError(f"{cause}; {remedy if 'upgrade' in remedy else _REMEDY + '.'}") from None
        if difference := _difference(stored, grid, seed):
            raise InputError(f"Cannot continue {path}: {difference}; {_REMEDY}.")
        if any(stored._provenance[name] != value for name, value in provenance().items()):
            warn(f"{path} was made on another CPU or with other libraries; new replicates may differ in the last bits.")
        yield stored


def _difference(stored: Result, grid: Grid, seed: int | None) -> str | None:
    first = grid.first
    if stored.kind != first.kind:
        return f"it holds a {stored.kind} study, not a {first.kind} study"
    if stored._provenance["streams_version"] != STREAMS_VERSION:
        return f"its random streams are of version {stored._provenance['streams_version']}, not {STREAMS_VERSION}"
    if seed is not None and seed != stored.seed:
        return f"its seed is {stored.seed}, not {seed}"
    sources = grid.source_records()
    if [source["hash"] for source in stored._sources] != [source["hash"] for source in sources]:
        old, new = (", ".join(source["name"] for source in one) for one in (stored._sources, sources))
        return f"its source is {old}, " + ("with other values than now" if old == new else f"not {new}")
    if any(rule["name"] == "estimator" for study in (stored.study, grid.options) for rule in study.get("rules", [])):
        return "a study with a scikit-learn classifier cannot be resumed, as its options cannot be compared"
    free = {"source", "replicates", "target_se", first.member_option, first.group_option}
    asked = json.loads(json.dumps(grid.options))
    for option in sorted((stored.study.keys() | asked.keys()) - free):
        old, new = stored.study.get(option, "unset"), asked.get(option, "unset")
        if old != new:
            return f"its {option} is {old}, not {new}"
    sweeps = dict(list(stored.axes("status").items())[:-3])
    if list(sweeps.items()) != list(grid.sweeps.items()):
        return f"its sweeps are {sweeps or 'none'}, not {grid.sweeps or 'none'}"
    for axis, labels in grid.own_axes().items():
        if axis in ("class", "feature") and list(labels) != stored._labels.get(axis):
            return f"its source has other {axis} names"
    return None


def merge_entries(
    old: list[Any], old_labels: Sequence[Label], new: list[Any], new_labels: Sequence[Label]
) -> tuple[list[Any], list[Label], list[int]]:
    """The union of two lists of rules or sizes, its labels, and the places of `new` in it."""
    entries, labels, places = list(old), list(old_labels), []
    known = [_identity(entry) for entry in old]
    for entry, label in zip(new, new_labels, strict=True):
        if _identity(entry) not in known:
            if label in labels:
                raise InputError(f"In the archive, {label} stands for other options; {_REMEDY}.")
            entries.append(entry)
            labels.append(label)
            known.append(_identity(entry))
        places.append(known.index(_identity(entry)))
    return entries, labels, places


def _identity(entry: Any) -> Any:
    return {name: value for name, value in entry.items() if name != "label"} if isinstance(entry, dict) else entry
