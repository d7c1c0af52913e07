"""Reads a new table into the features of a fitted model."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastslp._core.errors import InputError, listing, warn
from fastslp.tables._columns import Column, Columns, line_list, missing_codes
from fastslp.tables._numbers import lacks_label, meaning, tidy
from fastslp.tables._reading import read_columns

if TYPE_CHECKING:
    import pandas as pd


class NewRows(NamedTuple):
    X: NDArray[np.float64]
    rows: list[int]  # Counted from 1. A blank row or a comment among them keeps its place.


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
    missing: object = (),
) -> NewRows:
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
        chosen = _match_positions(columns, kept, len(features), None if dropped else reading, classes)
        if classes and reading and not dropped and len(kept) > len(chosen):
            _check_unused(columns, sorted(set(kept) - set(chosen)), len(reading["drop"]), classes)
    columns.refuse_formulas(chosen)
    columns.blank_out(missing_codes([*(reading or {}).get("missing", ()), *missing_codes(missing)]), chosen)
    rows = range(len(columns.lines))
    X = columns.matrix(chosen, rows, columns.find_decimal(chosen, decimal))
    columns.refuse_missing(np.isnan(X), rows, chosen, "remove such rows")
    passed = columns.passed
    if passed.notes:
        warn(f"Skipped the titles, notes or totals in {line_list(passed.notes)} of {columns.name}.")
    if passed.blank:
        warn(f"Skipped the blank {line_list(passed.blank)} of {columns.name}; the rows below keep their numbers.")
    if passed.numbered_header and header is None and not by_name:
        warn(f"Took row {passed.numbered_header} of {columns.name} for a header; give --no-header if it is an example.")
    return NewRows(X, columns.row_numbers)


def _match_names(columns: Columns, kept: list[int], features: Sequence[str]) -> list[int]:
    exact = {columns.names[j]: j for j in kept}
    claimed = set(features)
    loose = Counter(name.casefold() for name in exact if name not in claimed)
    spare = {name.casefold(): j for name, j in exact.items() if name not in claimed and loose[name.casefold()] == 1}
    chosen = [exact[name] if name in exact else spare.pop(tidy(name).casefold(), -1) for name in features]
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


def _match_positions(
    columns: Columns, kept: list[int], p: int, reading: Mapping[str, Any] | None, classes: Sequence[str]
) -> list[int]:
    """The features of a table laid out as the model's was, less its labels, its dropped columns, or both."""
    label, dropped = ({reading["label"] - 1}, {j - 1 for j in reading["drop"]}) if reading else (set(), set())
    width = p + len(label) + len(dropped)
    if columns.has_gaps and len(kept) < width:
        raise InputError(
            f"{columns.name} has an empty column, which may be a missing feature; fill it in or remove it."
        )
    ways, misfits, known = set(), set(), set(map(meaning, classes))
    for absent in (set(), label, dropped, label | dropped):
        present = [j for j in range(width) if j not in absent]
        if len(present) == len(kept):
            places = dict(zip(present, kept, strict=True))
            ways.add(way := tuple(k for j, k in places.items() if j not in label and j not in dropped))
            for j in label - absent if known else ():
                found = {meaning(cell) for cell in set(columns.cells[places[j]]) if not lacks_label(cell)}
                if len(found - known) > len(found & known):
                    misfits.add(way)
    if len(ways) > 1:
        ways = {way for way in ways if not any(map(columns.is_text, way))} or ways
        ways = ways - misfits or ways
    if len(ways) != 1:
        raise InputError(
            f"The {len(kept)} columns of {columns.name} cannot be matched by position to the model's {p} features; "
            "give just those, in order, and leave out others with --drop."
        )
    return list(ways.pop())
