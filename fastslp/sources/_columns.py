"""A table as named columns of cells, and the way from those to numbers."""

import numbers
import os
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastslp._errors import InputError, unknown, whole_number
from fastslp.sources._cells import MOST_CELLS, UNCOMPUTED, Grid, Row, as_cell, read_cells, refuse_past
from fastslp.sources._layout import Layout, find_layout
from fastslp.sources._numbers import Cell, as_text, fits, is_number, is_text, lacks_number, meaning, tidy, to_numbers

Column = str | int

_TRUTH = {"true": 1.0, "false": 0.0}
_EXPLICIT = re.compile(r"(name|position):(.+)")


@dataclass
class Columns:
    name: str
    headings: list[str] | None
    cells: list[Sequence[Cell]]
    lines: Sequence[int]
    skipped: list[int] = field(default_factory=list)
    delimiter: str | None = None
    sheet: str | None = None
    has_gaps: bool = False  # Blank columns between the others were left out.
    is_frame: bool = False

    @cached_property
    def names(self) -> list[str]:
        """A different name for each column: its heading, or x and its position."""
        headings = self.headings or [""] * len(self.cells)
        reserved, repeats = set(headings), Counter[str]()
        names: dict[str, None] = {}
        for j, heading in enumerate(headings):
            stem = name = heading or f"x{j + 1}"
            while name in names or (name != heading and name in reserved):
                repeats[stem] += 1
                name = f"{stem}.{repeats[stem]}"
            names[name] = None
        return list(names)

    def title(self, j: int) -> str:
        return f"column {j + 1}" + (f" ({self.headings[j]!r})" if self.headings and self.headings[j] else "")

    def place(self, i: int, j: int) -> str:
        return f"Row {self.lines[i]}, {self.title(j)} of {self.name}"

    def find(self, columns: Column | Iterable[Column], flag: str) -> list[int]:
        """The indices of columns given by name or by 1-based position."""
        given = list(columns) if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]
        found = []
        for column in given:
            listed = isinstance(column, str) and "," in column and not self._named(column)
            found += [self._find_one(part, flag) for part in (str(column).split(",") if listed else [column])]
        return sorted(set(found))

    @cached_property
    def _by_heading(self) -> dict[str, list[int]]:
        index: dict[str, list[int]] = {}
        for j, heading in enumerate(self.headings or ()):
            index.setdefault(heading.casefold(), []).append(j)
        return index

    def _named(self, name: str) -> list[int]:
        name = tidy(name)
        loose = self._by_heading.get(name.casefold(), [])
        return [j for j in loose if self.headings and self.headings[j] == name] or loose

    def _find_one(self, column: object, flag: str) -> int:
        if isinstance(column, bool) or not isinstance(column, str | numbers.Integral):
            raise InputError(f"{flag} is {column!r}; give a column's name or its position, counting from 1.")
        kind, text = "" if isinstance(column, str) or self.is_frame else "position", tidy(str(column))
        if (explicit := _EXPLICIT.fullmatch(text)) and not self._named(text):
            kind, text = explicit.groups()
        named = [] if kind == "position" else self._named(text)
        counted = kind != "name" and re.fullmatch(r"-?\d{1,9}", text) is not None
        if counted and 1 <= int(text) <= len(self.cells):
            if named and named != [int(text) - 1]:
                raise InputError(
                    f"{flag} {text} is both a position and the name of column {named[0] + 1} of {self.name}; "
                    f"write position:{text} or name:{text}."
                )
            return int(text) - 1
        if len(named) > 1:
            positions = listing([str(j + 1) for j in named])
            raise InputError(f"Columns {positions} of {self.name} are all named {text!r}; give {flag} a position.")
        if named:
            return named[0]
        if counted or not self.headings:
            cause = f"{len(self.cells)} columns" + ("" if self.headings else " and no header")
            raise InputError(
                f"{flag} is {text!r}, but {self.name} has {cause}; give a position from 1 to {len(self.cells)}."
            )
        if len(self.names) > 40:
            raise InputError(
                f"{self.name} has no column {text!r}; give {flag} a position or one of {listing(self.names)}."
            )
        raise unknown(f"{flag} column", text, self.names)

    def is_truth(self, j: int) -> bool:
        """Whether the column holds only true and false."""
        present = (cell for cell in self.cells[j] if not lacks_number(cell))
        return all(as_text(cell).casefold() in _TRUTH for cell in present)

    def is_text(self, j: int) -> bool:
        """Whether the column holds no number at all."""
        return not any(map(is_number, self.cells[j])) and not self.is_truth(j)

    def find_decimal(self, chosen: Sequence[int], decimal: str | None) -> str:
        """The decimal mark of the chosen columns. Only cells like 0,5 tell: 1,234 can be read both ways."""
        if decimal is not None:
            mark = {"point": ".", "comma": ","}.get(decimal, decimal)
            if mark not in (".", ","):
                raise InputError(f"--decimal is {decimal!r}; give '.' or ','.")
            return mark
        commas = any(isinstance(cell, str) and "," in cell for j in chosen for cell in self.cells[j])
        if not commas and self.delimiter in (",", None):
            return "."
        votes, doubt = Counter[str](), None
        for j in chosen:
            # 1.234 may be a whole number between semicolons, which go with decimal commas, or among whole numbers.
            open_to_doubt = commas or self.delimiter == ";" or any(as_text(cell).isdecimal() for cell in self.cells[j])
            for i, cell in enumerate(self.cells[j]):
                if isinstance(cell, str) and ("," in cell or "." in cell):
                    marks = [mark for mark in ".," if fits(cell, mark)]
                    if marks == ["."] and not commas:
                        return "."
                    if len(marks) == 1:
                        votes[marks[0]] += 1
                    elif marks and open_to_doubt:
                        doubt = doubt or (i, j)
        if doubt and not votes:
            raise InputError(
                f"{self.place(*doubt)} holds {self.cells[doubt[1]][doubt[0]]!r}, whose mark could set off decimals "
                "or thousands; give --decimal . or --decimal ,"
            )
        return max(".,", key=votes.__getitem__)

    def matrix(self, chosen: Sequence[int], rows: Sequence[int], decimal: str) -> NDArray[np.float64]:
        """The chosen rows and columns as numbers, with NaN for a missing cell. Any other cell is refused."""
        X = np.empty((len(rows), len(chosen)))
        for k, j in enumerate(chosen):
            cells = [self.cells[j][i] for i in rows]
            if self.is_truth(j):
                X[:, k] = [_TRUTH.get(as_text(cell).casefold(), np.nan) for cell in cells]
                continue
            X[:, k] = to_numbers(cells, decimal)
            for i in np.flatnonzero(~np.isfinite(X[:, k])).tolist():
                if not lacks_number(cells[i]):
                    raise self._not_a_number(rows[i], j, chosen, decimal)
            percent = np.array([isinstance(cell, str) and cell.endswith("%") for cell in cells])
            if percent.any() and (bare := np.flatnonzero(~percent & (np.abs(X[:, k]) > 0))).size:
                raise InputError(
                    f"{self.place(rows[bare[0]], j)} holds {as_text(cells[bare[0]])}, and others in that column are "
                    "percentages; write % in all its cells or in none."
                )
        return X

    def refuse_formulas(self, chosen: Iterable[int]) -> None:
        for j in chosen if self.sheet else ():
            if UNCOMPUTED in self.cells[j]:
                raise InputError(
                    f"{self.place(self.cells[j].index(UNCOMPUTED), j)} is a formula with no stored value; "
                    "open the workbook in a spreadsheet and save it."
                )

    def _not_a_number(self, i: int, j: int, chosen: Sequence[int], decimal: str) -> InputError:
        cell = self.cells[j][i]
        found = f"{self.place(i, j)} holds {as_text(cell)[:40]!r}"
        if self.is_text(j):
            worded = ",".join(str(k + 1) for k in chosen if self.is_text(k))
            return InputError(f"{found}, but features must be numbers; code it as numbers, or give --drop {worded}.")
        if isinstance(cell, str) and is_number(cell) and not fits(cell, decimal):
            return InputError(f"{found}, but the decimal mark is {decimal!r}; correct the cell, or give --decimal.")
        remedy = "give --header or --skip" if i == 0 and not self.is_frame else f"give --drop {j + 1}"
        return InputError(f"{found}, which is not a finite number; correct the cell, or {remedy}.")


def listing(items: Sequence[str], most: int = 8) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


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
    grid = read_cells(path, delimiter=delimiter, sheet=sheet, encoding=encoding, skip=skip)
    return _from_layout(path.name, grid, find_layout(path.name, grid.rows, header, expected))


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
        layout.skipped,
        grid.delimiter,
        grid.sheet,
        has_gaps=len(kept) < len(cells),
    )


def holds_names(cells: Sequence[Cell]) -> bool:
    """Whether the cells could name rows: words or whole numbers, and all different."""
    return len(set(cells)) == len(cells) and all(is_text(cell) or is_whole(cell) for cell in cells)


def is_whole(cell: Cell) -> bool:
    value = meaning(cell)
    return isinstance(value, float) and value.is_integer()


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
