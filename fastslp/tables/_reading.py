"""From a file or a frame to named columns."""

import dataclasses
import os
import sys
from collections.abc import Collection, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from fastslp._core.errors import InputError, whole_number
from fastslp.tables._cells import MOST_BYTES, MOST_CELLS, Grid, Row, as_cell, refuse_past
from fastslp.tables._columns import Columns, PassedOver
from fastslp.tables._delimited import read_text
from fastslp.tables._layout import Layout, find_layout, refuse_ragged
from fastslp.tables._numbers import Cell, as_text, holds_names, is_number
from fastslp.tables._transposed import turn
from fastslp.tables._workbook import read_workbook

_OTHER_FORMATS = {".xls", ".xlsb", ".ods", ".numbers", ".gz", ".zip", ".parquet", ".h5", ".mat", ".npy", ".npz"}


def read_columns(
    table: Any,
    *,
    header: bool | None = None,
    delimiter: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    skip: int = 0,
    transpose: bool = False,
    expected: Collection[str] = (),
    index: bool = False,
) -> Columns:
    """`expected` are the features' names, if known. With `index`, a frame's own index is its last column."""
    if header is not None and not isinstance(header, bool):
        raise InputError(f"header is {header!r}; give True, False or None, and skip for rows above it.")
    skip = whole_number("--skip", skip, least=0)
    pandas = sys.modules.get("pandas")  # Whoever holds a frame has imported it.
    if pandas and isinstance(table, pandas.DataFrame):
        if header is False or delimiter or sheet is not None or encoding or skip:
            raise InputError("header, delimiter, sheet, encoding and skip describe a file; leave them out for a frame.")
        return _turned_frame(table, expected) if transpose else _from_frame(table, index)
    if not isinstance(table, str | os.PathLike):
        raise InputError(f"The table is a {type(table).__name__}; give a path or a pandas frame, or arrays to Dataset.")
    path = Path(os.path.expanduser(table))
    grid = _read_cells(path, delimiter=delimiter, sheet=sheet, encoding=encoding, skip=skip)
    if transpose:
        return turn(path.name, grid, header, expected)
    return _from_layout(path.name, grid, find_layout(path.name, grid.rows, header, expected), header is None)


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


def _from_frame(frame: Any, index: bool) -> Columns:
    if frame.empty:
        raise InputError("The frame is empty; give one with a row per example.")
    refuse_past("The frame", frame.size, MOST_CELLS, "cells")
    values = frame.to_numpy(dtype=object, copy=True)
    values[frame.isna().to_numpy()] = None
    cells: list[Sequence[Cell]] = [[as_cell(value) for value in column] for column in values.T]
    headings = [as_text(as_cell(heading)) for heading in frame.columns]
    columns = Columns("the frame", headings, cells, range(1, len(frame) + 1), is_frame=True)
    # An index that only counts the rows, or did so before some were picked, names nothing.
    if index and (frame.index.name is not None or frame.index.dtype.kind not in "iu"):
        columns.names_at = len(cells)
        cells.append([as_cell(name) for name in frame.index])
        headings.append(as_text(as_cell(frame.index.name)))
    return columns


def _turned_frame(frame: Any, expected: Collection[str]) -> Columns:
    plain = _from_frame(frame, index=True)
    across = [[heading, *cells] for heading, cells in zip(plain.headings or (), plain.cells, strict=True)]
    if plain.names_at is not None:
        across.insert(0, ["", *across.pop()[1:]])
    rows = [Row(line, list(cells)) for line, cells in enumerate(zip(*across, strict=True))]
    return dataclasses.replace(turn(plain.name, Grid(rows, []), True, expected), is_frame=True)


def _from_layout(name: str, grid: Grid, layout: Layout, guessed: bool) -> Columns:
    records, header = layout.records, layout.header
    if grid.delimiter:
        refuse_ragged(name, records, header, spaced=grid.delimiter == " ")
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
        _passed_over(grid, layout, guessed),
        grid.delimiter,
        grid.sheet,
        has_gaps=len(kept) < len(cells),
    )


def _passed_over(grid: Grid, layout: Layout, guessed: bool) -> PassedOver:
    first, last, header = layout.records[0].line, layout.records[-1].line, layout.header
    above = [line for line in layout.skipped if line < first]
    # A blank row under a title only sets it off. Under the header, it may be the first example.
    start = max([header.line, *above]) if header else first if above else 0
    numbered = header.line if guessed and header and all(map(is_number, header.cells[1:-1] or header.cells)) else None
    return PassedOver(layout.skipped, layout.numeric, [line for line in grid.blank if start < line < last], numbered)
