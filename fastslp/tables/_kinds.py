"""What a column looks like: labels, notes, or the names of the rows."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fastslp._core.errors import InputError, TableWarning, listing, warn
from fastslp.tables._columns import Columns
from fastslp.tables._layout import LABEL_NAMES
from fastslp.tables._numbers import as_text, holds_names, is_text, is_whole, lacks_label, lacks_number, meaning

_IDENTIFIER = re.compile(
    r"(?i:(.*[ _.-])?id|id[ _.-].*|#|no\.?|nr\.?|identifier|row[ _.-]?(names?|index)"
    r"|(sample|patient|subject|case|row|participant|person|record|specimen|animal|serial|obs|observation)"
    r"[ _.-]*(code[ _.-]*)?(id|no\.?|nr\.?|num|number|#)?)"
    r"|.*[a-z]I[Dd]"
)
SUBJECT = re.compile(
    r"id|name|(patient|subject|subj|participant|person|individual|animal|mouse|rat|donor|speaker|user|volunteer|child)"
    r"[ _.-]*(id|no\.?|nr\.?|num|number|code|name|#)?|(pat|pt|case|sample|specimen)[ _.-]*(id|no\.?|number)",
    re.IGNORECASE,
)
_NOTES = re.compile(r"(note|comment|remark)s?", re.IGNORECASE)
_PANDAS_INDEX = re.compile(r"(Unnamed: 0(\.\d+)?)?")
_STARTS_AS_NUMBER = re.compile(r"\W*\d")


def find_label(table: Columns, among: Sequence[int]) -> int:
    """The column named as a label, else the one column of words, else the last or the first with few values."""

    def named(names: Iterable[str]) -> list[int]:
        return [j for j in among if table.names[j].casefold() in names and _count_classes(table, j)]

    last, first = among[-1], among[0]
    worded = [j for j in among if table.is_text(j) and _count_classes(table, j)]
    worded = [j for j in worded if not SUBJECT.fullmatch(table.names[j])] or worded
    choices = named(LABEL_NAMES)
    at_end, at_start = _count_classes(table, last), _count_classes(table, first)
    if not choices and worded:
        ends = [j for j, count in [(first, at_start), (last, at_end)] if count == 2 and last not in worded]
        choices = sorted({*worded, *ends, *named(["y"])})
    choices = choices or named(("y", "group"))
    if not choices:
        # Without a header, the last column is the custom, and wins a tie.
        ends = [first] if at_start and (not at_end or at_start < at_end + bool(table.headings)) else []
        choices = ends + ([last] if at_end else [])
        if len(choices) == 1 and table.headings:
            _warn_of_rivals(table, choices[0], among)
    if len(choices) == 1:
        return choices[0]
    if choices:
        titles = listing([table.title(j) for j in choices])
        raise InputError(f"Several columns of {table.name} could hold the labels: {titles}; choose one with --label.")
    if table.is_text(last):
        return last
    remedy = "name the column of classes with --label, or a file of them with --labels"
    raise InputError(f"No column of {table.name} is clearly the label; {remedy}.")


def _warn_of_rivals(table: Columns, chosen: int, among: Sequence[int]) -> None:
    """Only a warning, since features of few values are common, and a label at the table's end is the custom."""
    most = _count_classes(table, chosen)
    if rivals := [table.title(j) for j in among if j != chosen and 0 < _count_classes(table, j) <= most]:
        warn(
            f"In {table.name}, {table.title(chosen)} is taken for the labels by its position alone, and "
            f"{listing(rivals, 3)} could hold them too; settle it with --label.",
            TableWarning,
        )


def _count_classes(table: Columns, j: int) -> int:
    """The number of classes that the column would give, or 0 if it does not look like labels."""
    cells = {cell for cell in set(table.cells[j]) if not lacks_label(cell)}
    if not all(is_text(cell) or lacks_number(cell) or is_whole(cell) for cell in cells):
        return 0
    count = len(set(map(meaning, cells)))
    return count if 2 <= count <= min(max(2, len(table.lines) // 2), 100) else 0


def may_name_rows(table: Columns, j: int) -> bool:
    """Whether the column is where names are kept: first, among words, or under such a heading."""
    named = _IDENTIFIER.fullmatch(table.names[j]) or SUBJECT.fullmatch(table.names[j])
    return j == 0 or bool(named) or table.is_text(j)


def why_no_feature(table: Columns, j: int) -> str | None:
    """The reason to leave a column out unasked: it holds nothing, or notes, or the names of the rows."""
    cells = table.cells[j]
    if j == table.names_at:
        return "names"
    if all(cell == "" for cell in cells):
        return "empty"
    unnamed = j < 2 and table.headings is not None and _PANDAS_INDEX.fullmatch(table.headings[j])
    if unnamed and (j == 0 or table.names[j].startswith("Unnamed")) and all(is_text(c) or is_whole(c) for c in cells):
        return "row names"
    if table.is_text(j) and (_NOTES.fullmatch(table.names[j]) or 2 * cells.count("") > len(cells)):
        return "notes"
    if table.is_text(j) and holds_names(cells):
        # Values with units, such as "12 mg", are all different too, and so are the labels of a tiny table.
        measured = any(_STARTS_AS_NUMBER.match(as_text(cell)) for cell in cells)
        if _IDENTIFIER.fullmatch(table.names[j]) or (not measured and len(cells) > 4):
            return "row names"
    return None


def is_plain_identifier(table: Columns, j: int) -> bool:
    """Whether a column of numbers surely names the rows: its heading says so, or it comes first and counts them."""
    named = _IDENTIFIER.fullmatch(table.names[j]) is not None and table.names[j] != "NO"  # That is a gas.
    if j and not named:
        return False
    values = [meaning(cell) for cell in table.cells[j] if not lacks_number(cell)]
    if not all(isinstance(value, float) and value.is_integer() for value in values):
        return False
    if named:
        return len(set(values)) >= max(4, 0.9 * len(values))
    return len(values) >= 20 and values in (list(range(len(values))), list(range(1, len(values) + 1)))


def find_identifiers(names: Sequence[str], X: NDArray[np.float64]) -> list[int]:
    """The features that look like identifiers: by name, by counting the rows, or as long codes in the first column."""
    found = []
    for k in map(int, np.flatnonzero((np.round(X) == X).all(axis=0))):
        values = X[:, k]
        counts = len(X) >= 8 and all(b - a == 1 for a, b in pairwise(np.sort(values)))
        codes = k == 0 and len(X) >= 8 and len(np.unique(values)) >= 0.9 * len(X)
        codes = codes and bool(np.median(values) >= 10_000 or (np.diff(values) > 0).all())
        if counts or codes or (_IDENTIFIER.fullmatch(names[k]) and len(np.unique(values)) > 2):
            found.append(k)
    return found
