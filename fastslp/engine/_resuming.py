"""Whether an archive holds an earlier part of the study that is asked for."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from fastslp._core.errors import InputError, warn
from fastslp._core.streams import STREAMS_VERSION
from fastslp.engine._grid import Grid
from fastslp.engine._study import Study
from fastslp.results._archive import opened
from fastslp.results._hdf5 import provenance
from fastslp.results._result import Contents, Label

_REMEDY = "choose another name, or give --overwrite to replace it"


@contextlib.contextmanager
def stored_part(path: Path | None, grid: Grid, seed: int | None) -> Iterator[Contents | None]:
    """What `path` holds of this study, open for reading. Anything else is refused."""
    if path is None or not path.exists():
        yield None
        return
    with contextlib.ExitStack() as stack:
        try:
            stored = Contents.of(stack.enter_context(opened(path)))
        except InputError as error:
            cause, _, remedy = str(error).rpartition("; ")
            raise InputError(f"{cause}; {remedy if 'upgrade' in remedy else _REMEDY + '.'}") from None
        if difference := _difference(stored, grid, seed):
            raise InputError(f"Cannot continue {path}: {difference}; {_REMEDY}.")
        if any(stored.provenance[name] != value for name, value in provenance().items()):
            warn(
                f"{path} was made on another CPU or with other libraries; "
                "new replicates round differently, which a growing step magnifies."
            )
        yield stored


def _difference(stored: Contents, grid: Grid, seed: int | None) -> str | None:
    first = grid.first
    if stored.kind != first.kind:
        return f"it holds a {stored.kind} study, not a {first.kind} study"
    if stored.provenance["streams_version"] != STREAMS_VERSION:
        return f"its random streams are of version {stored.provenance['streams_version']}, not {STREAMS_VERSION}"
    if seed is not None and seed != stored.seed:
        return f"its seed is {stored.seed}, not {seed}"
    sources, before, asked = grid.source_records(), first.completed(stored.study), first.completed(grid.options)
    # A model that has a name is what was asked for. Its numbers, and so their hash, round by the CPU.
    is_named = "model" in asked.get("source", ()) and asked["source"] == before["source"]
    if not is_named and [source["hash"] for source in stored.sources] != [source["hash"] for source in sources]:
        old, new = (", ".join(source["name"] for source in one) for one in (stored.sources, sources))
        return f"its source is {old}, " + ("with other values than now" if old == new else f"not {new}")
    free = {"source", "replicates", "target_se", first.member_option, first.group_option, *first.free_options}
    free.add(first.variant_option)
    for option in sorted((before.keys() | asked.keys()) - free):
        old, new = before.get(option, "unset"), asked.get(option, "unset")
        if old != new:
            return f"its {option} is {old}, not {new}"
    sweeps = {axis: stored.labels[axis] for axis in stored.dimensions["status"][:-3] if axis != first.variant_axis}
    if list(sweeps.items()) != list(grid.sweeps.items()):
        return f"its sweeps are {sweeps or 'none'}, not {grid.sweeps or 'none'}"
    for axis, labels in grid.own_axes().items():
        if axis in ("class", "feature") and list(labels) != stored.labels.get(axis):
            return f"its source has other {axis} names"
    return None


def merge_entries(
    study: Study, option: str, old: list[Any], old_labels: Sequence[Label], new: list[Any], new_labels: Sequence[Label]
) -> tuple[list[Any], list[Label], list[int]]:
    """The union of two lists of rules or sizes, its labels, and the places of `new` in it."""
    entries, labels, places = list(old), list(old_labels), []
    known, asked = ([_unlabelled(entry) for entry in study.completed({option: one})[option]] for one in (old, new))
    for entry, identity, label in zip(new, asked, new_labels, strict=True):
        if identity not in known:
            if label in labels and (spare := study.spare_label(entry)):
                entry, label = entry | {"label": spare}, spare
            if label in labels:
                raise InputError(f"In the archive, {label} stands for other options or other code; {_REMEDY}.")
            entries.append(entry)
            labels.append(label)
            known.append(identity)
        places.append(known.index(identity))
    return entries, labels, places


def _unlabelled(entry: Any) -> Any:
    return {name: value for name, value in entry.items() if name != "label"} if isinstance(entry, dict) else entry
