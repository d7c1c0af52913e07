"""From a text file or a workbook to rows of cells."""

import codecs
import contextlib
import csv
import numbers
import re
import statistics
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import webencodings

from fastslp._errors import InputError, unknown
from fastslp.sources._numbers import Cell, is_number, tidy

MOST_BYTES = 100_000_000
MOST_CELLS = 10_000_000
# Stands for a formula whose value the workbook does not store.
UNCOMPUTED = "=\N{HORIZONTAL ELLIPSIS}"

# In order of preference: a comma is also a decimal mark, and a space is also part of a name.
_DELIMITERS = ("\t", ";", "|", ",", " ")
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " ", "comma": ",", "semicolon": ";"}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)
_DIGIT = re.compile(r"\d")
_UNSPLIT = re.compile(r"\d[,;|\t]|[,;|\t]\d")
_OTHER_FORMATS = {".xls", ".xlsb", ".ods", ".numbers", ".gz", ".zip", ".parquet", ".h5", ".mat", ".npy", ".npz"}


class Row(NamedTuple):
    line: int
    cells: list[Cell]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def reach(self) -> int:
        """The position of the last cell that holds anything."""
        return next((j for j in range(len(self.cells), 0, -1) if self.cells[j - 1] != ""), 0)


@dataclass(frozen=True)
class Grid:
    """The rows that are not blank, and the delimiter or the sheet that they were read with."""

    rows: list[Row]
    delimiter: str | None = None
    sheet: str | None = None


def read_cells(path: Path, *, delimiter: str | None, sheet: str | int | None, encoding: str | None, skip: int) -> Grid:
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{path.name} is a {path.suffix} file, which fastslp does not read; save it as CSV or xlsx.")
    try:
        refuse_past(path.name, path.stat().st_size, MOST_BYTES, "bytes")
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return _read_workbook(path, sheet, skip)
        if sheet is not None:
            raise InputError(f"{path.name} is not an xlsx workbook and has no sheets; leave out --sheet.")
        return _read_text(path, delimiter, encoding, skip)
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror or error}); check the path.") from None


def refuse_past(name: str, count: int, most: int, unit: str) -> None:
    if count > most:
        raise InputError(
            f"{name} is past the limit of {most:,} {unit} for a table; take a part of it, or give arrays to Dataset."
        )


def as_cell(value: object) -> Cell:
    """A value from a workbook or a frame."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return float(value)
    return "" if value is None else tidy(str(value))


def _gather(name: str, rows: Iterable[Row], skip: int) -> list[Row]:
    kept, widest = [], 0
    for row in rows:
        if row.line > skip and row.filled:
            kept.append(row)
            widest = max(widest, len(row.cells))
            refuse_past(name, widest * len(kept), MOST_CELLS, "cells")
    return kept


def _read_text(path: Path, delimiter: str | None, encoding: str | None, skip: int) -> Grid:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
        refuse_past(path.name, len(data), MOST_BYTES, "bytes")  # A pipe has no size until it is read.
        codec = codecs.lookup(encoding or "utf-8")
        text = webencodings.decode(data, webencodings.Encoding(codec.name, codec), errors="strict")[0]
    except UnicodeError:
        raise InputError(
            f"{path.name} is not {encoding or 'UTF-8'} text; name its --encoding, such as cp1252."
        ) from None
    except LookupError:
        raise InputError(f"Unknown --encoding {encoding!r}; give one such as cp1252 or utf-16.") from None
    if "\0" in text:
        raise InputError(f"{path.name} holds NUL characters; save it as CSV, or name its encoding with --encoding.")

    lines = re.split(r"\r\n?|\n", text.removesuffix("\x1a"))  # DOS programs end a file with Ctrl-Z.
    if hint := _EXCEL_HINT.fullmatch(lines[0]):
        delimiter, lines[0] = delimiter or hint[1], ""
    lines[:skip] = [""] * min(skip, len(lines))
    delimiter = _DELIMITER_NAMES.get(delimiter, delimiter) if delimiter else _find_delimiter(lines)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise InputError(f"--delimiter is {delimiter!r}; give one character, 'tab' or 'space'.")
    if delimiter != " ":
        refuse_past(path.name, text.count(delimiter), MOST_CELLS, "cells")
    rows = _gather(path.name, _split(path.name, lines, delimiter), skip)
    return Grid(_without_padding(rows) if delimiter == "\t" else rows, delimiter=delimiter)


def _reader(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Iterator[list[str]]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _split(name: str, lines: list[str], delimiter: str) -> Iterator[Row]:
    start = 0
    try:
        for cells in _reader(lines, delimiter):
            breaks = "".join(cells).count("\n")
            if breaks:  # A stray quote would swallow the rows below it; a strict reader notices.
                list(_reader(lines[start : start + breaks + 1], delimiter, strict=True))
            yield Row(start + 1, [tidy(cell) for cell in cells])
            start += breaks + 1
    except csv.Error as error:
        raise InputError(
            f"Row {start + 1} of {name} cannot be split into cells ({error}); close its quotes, or give --delimiter."
        ) from None


def _find_delimiter(lines: list[str]) -> str:
    """The delimiter that frees the most numbers in a typical line, and leaves the fewest joined."""
    written = [line for line in lines if _DIGIT.search(line) and not line.startswith("#")] or lines
    sample = [line[:1000] for line in written[:: len(written) // 60 + 1]]
    splits = {mark: [list(map(tidy, next(_reader([line], mark)))) for line in sample] for mark in _DELIMITERS}

    def merit(mark: str) -> tuple[int, bool, int]:
        scores = [
            sum(1 if is_number(cell) else -bool(_UNSPLIT.search(cell)) for cell in cells) if len(cells) > 1 else 0
            for cells in splits[mark]
        ]
        usual = 2 * sum(len(cells) > 1 for cells in splits[mark]) > len(sample)
        # Labels recur, unless a wrong delimiter leaves pieces of numbers on them.
        words = {cell for cells in splits[mark] for cell in cells if not is_number(cell)}
        return statistics.median_high(scores), usual, -len(words) if usual else sum(scores)

    merits = {mark: merit(mark) for mark in _DELIMITERS}
    best = max(merits, key=merits.__getitem__)
    if best not in "\t " or not merits["\t"][1]:
        return best
    # Spaces beside tabs belong to names such as "stage 2", unless they stand between numbers.
    spaced = (cell for cells in splits["\t"] for cell in cells if " " in cell and not is_number(cell))
    mixed = merits[" "][0] >= merits["\t"][0] and any(all(map(is_number, cell.split()[:2])) for cell in spaced)
    return " " if mixed else "\t"


def _without_padding(rows: list[Row]) -> list[Row]:
    """Take runs of tabs as one where they only line the columns up: complete rows then differ in length."""
    counts = Counter(row.filled for row in rows)
    width = max(counts, default=0)
    if 2 * counts[width] <= len(rows) or len({row.reach for row in rows if row.filled == width}) == 1:
        return rows
    return [Row(row.line, [cell for cell in row.cells if cell != ""]) for row in rows]


def _read_workbook(path: Path, sheet: str | int | None, skip: int) -> Grid:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as packed:
            refuse_past(path.name, sum(part.file_size for part in packed.infolist()), MOST_BYTES, "unpacked bytes")
        with (
            warnings.catch_warnings(action="ignore"),  # About styles and extensions, which hold no values.
            contextlib.closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as values,
            contextlib.closing(openpyxl.load_workbook(path, read_only=True)) as formulas,
        ):
            titles = [page.title for page in values.worksheets]
            if sheet is None:
                titles = [title for title in titles if values[title].sheet_state == "visible"]
            else:
                titles = [_sheet_title(sheet, titles)]
            pages = {title: _gather(path.name, _sheet_rows(values[title], formulas[title]), skip) for title in titles}
    except (InputError, OSError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise InputError(f"{path.name} is not a readable workbook ({error}); save it again as xlsx or CSV.") from None

    tables = [title for title, rows in pages.items() if _holds_table(rows)] or [t for t in pages if pages[t]]
    if len(tables) > 1:
        raise InputError(f"{path.name} has several sheets of data ({', '.join(tables)}); choose one with --sheet.")
    return Grid(pages[tables[0]], sheet=tables[0]) if tables else Grid([])


def _sheet_title(sheet: str | int, titles: list[str]) -> str:
    if sheet in titles:
        return str(sheet)
    for position, title in enumerate(titles, 1):
        if str(sheet).casefold() in (title.casefold(), str(position)):
            return title
    raise unknown("--sheet", sheet, titles)


def _sheet_rows(values: Any, formulas: Any) -> Iterator[Row]:
    values.reset_dimensions()  # Some programs store a wrong extent, which would cut the table short.
    formulas.reset_dimensions()
    for line, (stored, typed) in enumerate(zip(values.iter_rows(), formulas.iter_rows(), strict=True), 1):
        cells = [
            UNCOMPUTED
            if source.data_type == "f" and cell.value is None and cell.data_type == "n"
            else as_cell(cell.value)
            for cell, source in zip(stored, typed, strict=True)
        ]
        yield Row(line, cells[: Row(line, cells).reach])


def _holds_table(rows: list[Row]) -> bool:
    return sum(row.filled > 1 and any(map(is_number, row.cells)) for row in rows) > 2
