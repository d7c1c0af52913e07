"""From an xlsx workbook to rows of cells."""

import contextlib
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fastslp._core.errors import InputError, unknown
from fastslp.tables._cells import MOST_BYTES, UNCOMPUTED, Grid, Row, as_cell, gather, refuse_past
from fastslp.tables._numbers import is_number


def read_workbook(path: Path, sheet: str | int | None, skip: int) -> Grid:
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
            pages = {title: gather(path.name, _sheet_rows(values[title], formulas[title]), skip) for title in titles}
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
