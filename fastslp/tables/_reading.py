"""From a file or a frame to named columns."""

import os
import sys
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from fastslp._core.errors import InputError, whole_number
from fastslp.tables._cells import MOST_BYTES, MOST_CELLS, Grid, Row, as_cell, refuse_past
from fastslp.tables._columns import Columns, PassedOver
from fastslp.tables._delimited import read_text
from fastslp.tables._layout import Layout, find_layout
from fastslp.tables._numbers import Cell, as_text, holds_names, is_number
from fastslp.tables._workbook import read_workbook

_OTHER_FORMATS = {".xls", ".xlsb", ".ods", ".numbers", ".gz", ".zip", ".parquet", ".h5", ".mat", ".npy", ".npz"}


def read_columns(
    table: Any,
    *,
    header: bool | None,
    delimiter: str | None,
    sheet: str | int | None,
    encoding: str | None,
    skip: int,
    expected: Collection[str] = (),
) -> Columns:
    if header is not None and not isinstance(header, bool):
        raise InputError(f"header is {header!r}; give True, False or None, and skip for rows above it.")
    skip = whole_number("--skip", skip, least=0)
    pandas = sys.modules.get("pandas")  # Whoever holds a frame has imported it.
    if pandas and isinstance(table, pandas.DataFrame):
        if header is False or delimiter or sheet is not None or encoding or skip:
            raise InputError("header, delimiter, sheet, encoding and skip describe a file; leave them out for a frame.")
        return _from_frame(table)
    if not isinstance(table, str | os.PathLike):
        raise InputError(f"The table is a {type(table).__name__}; give a path or a pandas frame, or arrays to Dataset.")
    path = Path(os.path.expanduser(table))
    grid = _read_cells(path, delimiter=delimiter, sheet=sheet, encoding=encoding, skip=skip)
    return _from_layout(path.name, grid, find_layout(path.name, grid.rows, header, expected))


def _read_cells(path: Path, *, delimiter: str | None, sheet: str | int | None, encoding: str | None, skip: int) -> Grid:
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{path.name} is a {path.suffix} file, which fastslp does not read; save it as CSV or xlsx.")
    try:
        refuse_past(path.name, path.stat().st_size, MOST_BYTES, "bytes")
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return read_workbook(path, sheet, skip)
        if sheet is not None:
            raise InputError(f"{path.name} is not an xlsx workbook and has no sheets; leave out --sheet.")
        return read_text(path, delimiter, encoding, skip)
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror or error}); check the path.") from None


def _from_frame(frame: Any) -> Columns:
    if frame.empty:
        raise InputError("The frame is empty; give one with a row per example.")
    refuse_past("The frame", frame.size, MOST_CELLS, "cells")
    values = frame.to_numpy(dtype=object, copy=True)
    values[frame.isna().to_numpy()] = None
    cells: list[Sequence[Cell]] = [[as_cell(value) for value in column] for column in values.T]
    headings = [as_text(as_cell(heading)) for heading in frame.columns]
    return Columns("the frame", headings, cells, range(1, len(frame) + 1), is_frame=True)


def _from_layout(name: str, grid: Grid, layout: Layout) -> Columns:
    records, header = layout.records, layout.header
    if grid.delimiter:
        _refuse_ragged(name, records, header, spaced=grid.delimiter == " ")
    cells: list[Sequence[Cell]] = list(zip_longest(*(row.cells for row in records), fillvalue=""))
    headings = [as_text(cell) for cell in header.cells] if header else []
    # R's write.table has no heading over its row names.
    if grid.delimiter and len(headings) == max(row.reach for row in records) - 1 > 0 and holds_names(cells[0]):
        headings.insert(0, "")
    cells += [[""] * len(records)] * (len(headings) - len(cells))
    headings += [""] * (len(cells) - len(headings))
    kept = [j for j, column in enumerate(cells) if headings[j] or column.count("") < len(column)]
    return Columns(
        name,
        [headings[j] for j in kept] if header else None,
        [cells[j] for j in kept],
        [row.line for row in records],
        _passed_over(grid, layout),
        grid.delimiter,
        grid.sheet,
        has_gaps=len(kept) < len(cells),
    )


def _passed_over(grid: Grid, layout: Layout) -> PassedOver:
    first, last, header = layout.records[0].line, layout.records[-1].line, layout.header
    above = [line for line in layout.skipped if line < first]
    # A blank row under a title only sets it off. Under the header, it may be the first example.
    start = max([header.line, *above]) if header else first if above else 0
    numbered = header.line if header and all(map(is_number, header.cells[1:-1] or header.cells)) else None
    return PassedOver(layout.skipped, layout.numeric, [line for line in grid.blank if start < line < last], numbered)


def _refuse_ragged(name: str, records: list[Row], header: Row | None, *, spaced: bool) -> None:
    """A cell too few or too many shifts the rest of its row, so it is not taken for a missing value."""
    lengths = Counter(len(row.cells) for row in records)
    length = max(lengths, key=lambda count: (lengths[count], count))
    width = Counter(row.reach for row in records).most_common(1)[0][0]
    for row in records:
        if len(row.cells) < width or row.reach > max(length, header.reach if header else 0):
            raise InputError(
                f"Row {row.line} of {name} has {row.reach} cells where most have {width}; "
                "correct it, or give --delimiter or --skip."
            )
    if header and (len(header.cells) < width - 1 or (spaced and header.reach > width)):
        raise InputError(
            f"The header in row {header.line} of {name} has {header.reach} names for {width} columns; "
            "give each column one name, quoted if it has spaces, or check --delimiter and --skip."
        )
