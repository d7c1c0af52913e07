"""Reads a table, as people save one, into a data set or into the features of a fitted model."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fastslp._errors import InputError, warn
from fastslp.sources._columns import Column, Columns, listing, read_columns
from fastslp.sources._dataset import Dataset
from fastslp.sources._numbers import lacks_label, meaning
from fastslp.sources._roles import find_identifiers, find_label, pick_classes, read_labels, why_no_feature

if TYPE_CHECKING:
    import pandas as pd


def read_table(
    table: "str | os.PathLike[str] | pd.DataFrame",
    *,
    label: Column | None = None,
    drop: Column | Iterable[Column] = (),
    classes: Iterable[object] | None = None,
    header: bool | None = None,
    drop_missing: bool = False,
    exact_labels: bool = False,
    delimiter: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    skip: int = 0,
) -> Dataset:
    """Read a table with a row per example: CSV, TSV, whitespace-separated, xlsx, or a pandas frame.

    What is not given is found from the table. Where that is ambiguous, `InputError` names the option that settles it.
    A table may have up to 100 MB and 10 million cells.

    Args:
        table: A path or a frame. A frame's index is not read.
        label: The column of classes, by name or by position from 1.
        drop: The columns that are not features, likewise.
        classes: The labels whose rows are kept; all by default.
        header: Whether a row names the columns.
        drop_missing: Leave out the rows with a missing cell, which are otherwise refused.
        exact_labels: Take labels as written: "AA" and "Aa" are two classes, and "NA" is one.
        delimiter: One character, "tab" or "space".
        decimal: The decimal mark, "." or ",".
        sheet: A workbook's sheet, by name or by position from 1.
        encoding: A text file's encoding; UTF-8 by default.
        skip: The number of lines to pass over at the top.

    Returns:
        The data set. Its classes are text; labels that differ only in case or spaces, or as 1 and 1.0 do, are merged.
    """
    columns = read_columns(table, header=header, delimiter=delimiter, sheet=sheet, encoding=encoding, skip=skip)
    label_at, features, dropped = _assign_roles(columns, label, drop)
    labels, merged = read_labels(columns.cells[label_at], exact_labels)
    picked = None if classes is None else pick_classes(columns.name, classes, labels, exact_labels)
    wanted = None if picked is None else {None, *picked}
    rows = [i for i, text in enumerate(labels) if wanted is None or text in wanted]
    decimal = columns.find_decimal(features, decimal)
    X = columns.matrix(features, rows, decimal)

    missing = np.column_stack([np.isnan(X), [labels[i] is None for i in rows]])
    if not drop_missing:
        marked = any(labels[i] is None and columns.cells[label_at][i] != "" for i in rows)
        remedy = "leave out such rows with --drop-missing" + " (--exact-labels makes a mark like NA a class)" * marked
        _refuse_missing(columns, missing, rows, [*features, label_at], remedy)
    complete = ~missing.any(axis=1)
    if not complete.any():
        worst = [*features, label_at][int(missing.sum(axis=0).argmax())]
        raise InputError(
            f"Every row of {columns.name} has a missing cell, most often in {columns.title(worst)}; "
            "fill it in, or leave it out with --drop."
        )
    X, y = X[complete], [str(labels[rows[i]]) for i in np.flatnonzero(complete)]
    counts = Counter(y)
    _check_classes(columns, label_at, counts, picked)

    if lone := [repr(text) for text, count in counts.items() if count == 1]:
        warn(
            f"In {columns.name}, class {listing(lone)} has one row; check its spelling, or pick others with --classes."
        )
    names = [columns.names[j] for j in features]
    if suspects := [features[k] for k in find_identifiers(names, X)]:
        warn(
            f"In {columns.name}, {listing([columns.title(j) for j in suspects])} looks like an identifier, and is used "
            f"as a feature; leave it out with --drop {','.join(_flag_value(columns, j) for j in suspects[:8])}."
        )
    dataset = Dataset(X, y, name="data" if columns.is_frame else Path(columns.name).stem, features=names)
    if not columns.is_frame:
        dataset._reading = {
            "table": os.fspath(table),
            "label": label_at + 1,
            "drop": [j + 1 for j in sorted(dropped)],
            "classes": picked,
            "header": columns.headings is not None,
            "drop_missing": bool(drop_missing),
            "exact_labels": bool(exact_labels),
            "delimiter": columns.delimiter,
            "decimal": decimal,
            "sheet": columns.sheet,
            "encoding": encoding,
            "skip": int(skip),
        }
    changes = {
        "dropped {}": listing([columns.title(j) + (f" as {why}" if why else "") for j, why in sorted(dropped.items())]),
        "skipped the titles, notes or totals in row {}": listing([str(line) for line in columns.skipped]),
        "left out {} of other classes": _count(len(labels) - len(rows), "row"),
        "left out {} with missing cells": _count(len(rows) - len(y), "row"),
        "merged {}": listing([f"{spelling!r} into {text!r}" for spelling, text in merged.items()]),
        "read decimal {}": "commas" if decimal == "," else "",
    }
    where = columns.name + (f", sheet {columns.sheet!r}" if columns.sheet else "")
    dataset._assumed = (
        f"Read {_count(len(y), 'row')} and {_count(len(names), 'feature')} from {where}"
        f"{'' if columns.headings else ' (no header)'}, with labels in {columns.title(label_at)}: "
        + listing([f"{text} {counts[text]:,}" for text in sorted(counts)], 20)
        + "".join(f"; {change.format(what)}" for change, what in changes.items() if what)
        + "."
    )
    return dataset


def read_features(
    table: "str | os.PathLike[str] | pd.DataFrame",
    features: Sequence[str],
    *,
    reading: Mapping[str, Any] | None = None,
    classes: Sequence[str] = (),
    drop: Column | Iterable[Column] = (),
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    skip: int = 0,
) -> NDArray[np.float64]:
    """The matrix [row, feature] of a fitted model's `features` in a new table, with or without labels.

    `reading` is the `_reading` of the data set that the model was fitted on, and `classes` its labels. Columns are
    matched by name if both tables have a header, and otherwise by position. The other options describe the new table.
    """
    by_name = reading is None or reading["header"]
    expected = features if by_name else ()
    columns = read_columns(
        table, header=header, delimiter=delimiter, sheet=sheet, encoding=encoding, skip=skip, expected=expected
    )
    dropped = set(columns.find(drop, "--drop"))
    kept = [j for j in range(len(columns.cells)) if j not in dropped]
    if by_name and columns.headings:
        chosen = _match_names(columns, kept, features)
    else:
        chosen = _match_positions(columns, kept, len(features), None if dropped else reading)
        if classes and reading and not dropped and len(kept) > len(chosen):
            _check_unused(columns, sorted(set(kept) - set(chosen)), len(reading["drop"]), classes)
    columns.refuse_formulas(chosen)
    rows = range(len(columns.lines))
    X = columns.matrix(chosen, rows, columns.find_decimal(chosen, decimal))
    _refuse_missing(columns, np.isnan(X), rows, chosen, "remove such rows")
    if columns.skipped:
        lines = listing([str(line) for line in columns.skipped])
        warn(f"Skipped the titles, notes or totals in row {lines} of {columns.name}.")
    return X


def _assign_roles(
    columns: Columns, label: Column | None, drop: Column | Iterable[Column]
) -> tuple[int, list[int], dict[int, str | None]]:
    """The label column, the feature columns, and the dropped ones, with a reason where the user did not ask."""
    dropped: dict[int, str | None] = dict.fromkeys(columns.find(() if drop is None else drop, "--drop"))
    kept = [j for j in range(len(columns.cells)) if j not in dropped]
    if len(kept) < 2:
        remedy = "drop fewer" if dropped else "add one" if columns.is_frame else "check --delimiter"
        raise InputError(f"A label and a feature need two columns, but {columns.name} gives {len(kept)}; {remedy}.")
    columns.refuse_formulas(kept)
    idle = {j: why for j in kept if (why := why_no_feature(columns, j))}
    if label is None:
        found = [find_label(columns, [j for j in kept if j not in idle] or kept)]
    else:
        found = columns.find(label, "--label")
    if len(found) != 1 or found[0] in dropped:
        raise InputError(f"--label is {label!r}; give one column, and not one that --drop names.")
    idle.pop(found[0], None)
    features = [j for j in kept if j != found[0] and j not in idle]
    if not features:
        raise InputError(f"{columns.name} has no column of numbers besides the labels; check --label and --delimiter.")
    return found[0], features, dropped | idle


def _check_classes(columns: Columns, label_at: int, counts: Counter[str], picked: list[str] | None) -> None:
    where = f"{columns.title(label_at)} of {columns.name}"
    if lost := [text for text in picked or () if text not in counts]:
        raise InputError(f"Every row of class {lost[0]!r} has a missing cell; fill them in, or change --classes.")
    if len(counts) < 2:
        spellings = len(set(columns.cells[label_at]) - {""})
        remedy = "give --exact-labels if its spellings are classes" if spellings > 1 else "give two or more"
        raise InputError(f"The only class in {where} is {next(iter(counts))!r}; {remedy}, or check --label.")
    if len(counts) > max(10, counts.total() // 2):
        raise InputError(
            f"There are {len(counts):,} different labels in the {counts.total():,} rows of {where}; "
            "name the column of classes with --label."
        )


def _refuse_missing(
    columns: Columns, missing: NDArray[np.bool_], rows: Sequence[int], chosen: Sequence[int], remedy: str
) -> None:
    if missing.any():
        i, k = divmod(int(missing.argmax()), len(chosen))
        count = int(missing.sum())
        others = f" (the first of {count:,} such cells)" if count > 1 else ""
        raise InputError(f"{columns.place(rows[i], chosen[k])} is missing{others}; fill it in, or {remedy}.")


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count > 1)}" if count else ""


def _flag_value(columns: Columns, j: int) -> str:
    """The column's position, written so that no heading can be mistaken for it."""
    position = str(j + 1)
    return f"position:{position}" if position in columns.names and columns.names[j] != position else position


def _match_names(columns: Columns, kept: list[int], features: Sequence[str]) -> list[int]:
    exact = {columns.names[j]: j for j in kept}
    claimed = set(features)
    loose = Counter(name.casefold() for name in exact if name not in claimed)
    spare = {name.casefold(): j for name, j in exact.items() if name not in claimed and loose[name.casefold()] == 1}
    chosen = [exact[name] if name in exact else spare.pop(name.casefold(), -1) for name in features]
    if absent := [repr(name) for name, j in zip(features, chosen, strict=True) if j < 0]:
        raise InputError(f"{columns.name} lacks the model's feature {listing(absent)}; add or rename its columns.")
    headings = columns.headings or []
    repeats = Counter(headings[j] for j in kept)
    used = Counter(headings[j] for j in chosen)
    if twice := [heading for heading in used if heading and used[heading] < repeats[heading]]:
        raise InputError(f"{columns.name} has several columns named {twice[0]!r}; leave out the wrong one with --drop.")
    return chosen


def _check_unused(columns: Columns, unused: list[int], dropped: int, classes: Sequence[str]) -> None:
    """If a column was passed over as the labels, it must hold labels. Otherwise the features may be shifted."""
    known = set(map(meaning, classes))
    found = [{meaning(cell) for cell in set(columns.cells[j]) if not lacks_label(cell)} for j in unused]
    if len(unused) != dropped and not any(values & known or not values for values in found):
        titles = listing([columns.title(j) for j in unused])
        raise InputError(
            f"{columns.name} has more columns than the model has features, and {titles} "
            "holds none of its classes; leave out what is not a feature with --drop."
        )


def _match_positions(columns: Columns, kept: list[int], p: int, reading: Mapping[str, Any] | None) -> list[int]:
    """The features of a table laid out as the model's was, less its labels, its dropped columns, or both."""
    label, dropped = ({reading["label"] - 1}, {j - 1 for j in reading["drop"]}) if reading else (set(), set())
    width = p + len(label) + len(dropped)
    if columns.has_gaps and len(kept) < width:
        raise InputError(
            f"{columns.name} has an empty column, which may be a missing feature; fill it in or remove it."
        )
    ways = set()
    for absent in (set(), label, dropped, label | dropped):
        present = [j for j in range(width) if j not in absent]
        if len(present) == len(kept):
            ways.add(tuple(k for k, j in zip(kept, present, strict=True) if j not in label and j not in dropped))
    if len(ways) > 1:
        ways = {way for way in ways if not any(map(columns.is_text, way))} or ways
    if len(ways) != 1:
        raise InputError(
            f"The {len(kept)} columns of {columns.name} cannot be matched by position to the model's {p} features; "
            "give just those, in order, and leave out others with --drop."
        )
    return list(ways.pop())
