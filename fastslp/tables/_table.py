"""Reads a table, as people save one, into a data set."""

import math
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fastslp._core.errors import InputError, listing, warn
from fastslp.sources._dataset import Dataset
from fastslp.tables._columns import Column, Columns, line_list, missing_codes
from fastslp.tables._numbers import meaning
from fastslp.tables._reading import read_columns
from fastslp.tables._roles import (
    find_identifiers,
    find_label,
    is_plain_identifier,
    pick_classes,
    read_labels,
    why_no_feature,
)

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
    use: Column | Iterable[Column] = (),
    missing: object = (),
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
        use: Columns that are features, though they look like identifiers.
        missing: Further codes of a missing cell, such as -999.

    Returns:
        The data set. Its classes are text; labels that differ only in case or spaces, or as 1 and 1.0 do, are merged.
    """
    columns = read_columns(table, header=header, delimiter=delimiter, sheet=sheet, encoding=encoding, skip=skip)
    used, codes = columns.find(() if use is None else use, "--use"), missing_codes(missing)
    # Options as an archive stores them leave nothing to be found: `drop` lists all that is not a feature.
    settled = isinstance(label, int) and isinstance(drop, list) and None not in (header, decimal, delimiter or sheet)
    label_at, features, dropped = _assign_roles(columns, label, drop, used)
    identifiers = [j for j in features if j not in used and not settled and is_plain_identifier(columns, j)]
    if len(identifiers) < len(features):
        features = [j for j in features if j not in identifiers]
        dropped |= dict.fromkeys(identifiers, "an identifier")
        for j in identifiers:
            warn(
                f"In {columns.name}, {columns.title(j)} is an identifier, and is left out; "
                f"if it is a measurement, keep it with --use {_flag_value(columns, j)}."
            )
    coded = columns.blank_out(codes, features) + columns.blank_out([c for c in codes if meaning(c) != 0], [label_at])
    labels, merged = read_labels(columns.cells[label_at], exact_labels)
    picked = None if classes is None else pick_classes(columns.name, classes, labels, exact_labels)
    wanted = None if picked is None else {None, *picked}
    rows = [i for i, text in enumerate(labels) if wanted is None or text in wanted]
    decimal = columns.find_decimal(features, decimal)
    X = columns.matrix(features, rows, decimal)

    gaps = np.column_stack([np.isnan(X), [labels[i] is None for i in rows]])
    if not drop_missing:
        marked = any(labels[i] is None and columns.cells[label_at][i] != "" for i in rows)
        remedy = "leave out such rows with --drop-missing" + " (--exact-labels makes a mark like NA a class)" * marked
        columns.refuse_missing(gaps, rows, [*features, label_at], remedy)
    complete = ~gaps.any(axis=1)
    if not complete.any():
        worst = [*features, label_at][int(gaps.sum(axis=0).argmax())]
        raise InputError(
            f"Every row of {columns.name} has a missing cell, most often in {columns.title(worst)}; "
            "fill it in, or leave it out with --drop."
        )
    X, y = X[complete], [str(labels[rows[i]]) for i in np.flatnonzero(complete)]
    counts = Counter(y)
    _check_classes(columns, label_at, counts, picked)
    incomplete = [rows[i] for i in np.flatnonzero(~complete)]
    losses = _losses(columns.name, Counter(labels[i] for i in incomplete), counts)
    if columns.passed.numeric:
        warn(
            f"In {columns.name}, skipped {line_list(columns.passed.numeric)} as totals or notes, though numbers stand "
            "there; if they are examples, give them labels and names like the others'."
        )

    if lone := [repr(text) for text, count in counts.items() if count == 1]:
        warn(
            f"In {columns.name}, class {listing(lone)} has one row; check its spelling, or pick others with --classes."
        )
    names = [columns.names[j] for j in features]
    if suspects := [features[k] for k in find_identifiers(names, X) if features[k] not in used]:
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
        } | {name: value for name, value in {"use": [j + 1 for j in used], "missing": codes}.items() if value}
    changes = {
        "dropped {}": listing([columns.title(j) + (f" as {why}" if why else "") for j, why in sorted(dropped.items())]),
        "skipped the titles, notes or totals in {}": line_list(columns.passed.notes),
        "skipped the blank {}": line_list(columns.passed.blank),
        "took row {} for the header": columns.passed.numbered_header if header is None else None,
        "took {} as missing": coded and f"{listing(codes)} in {_count(coded, 'cell')}",
        "left out {} of other classes": _count(len(labels) - len(rows), "row"),
        "left out {}": losses and f"{line_list(columns.lines[i] for i in incomplete)} for missing cells ({losses})",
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


def _assign_roles(
    columns: Columns, label: Column | None, drop: Column | Iterable[Column], used: list[int]
) -> tuple[int, list[int], dict[int, str | None]]:
    """The label column, the feature columns, and the dropped ones, with a reason where the user did not ask."""
    dropped: dict[int, str | None] = dict.fromkeys(columns.find(() if drop is None else drop, "--drop"))
    kept = [j for j in range(len(columns.cells)) if j not in dropped]
    if len(kept) < 2:
        remedy = "drop fewer" if dropped else "add one" if columns.is_frame else "check --delimiter"
        raise InputError(f"A label and a feature need two columns, but {columns.name} gives {len(kept)}; {remedy}.")
    columns.refuse_formulas(kept)
    for j in set(used) & set(dropped):
        raise InputError(f"Both --use and --drop name {columns.title(j)}; keep one.")
    idle = {j: why for j in kept if j not in used and (why := why_no_feature(columns, j))}
    if label is None:
        found = [find_label(columns, [j for j in kept if j not in idle and j not in used] or kept)]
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


def _losses(name: str, lost: Counter[str | None], kept: Counter[str]) -> str:
    """How many rows each class lost for their missing cells. It warns if the rest may not be typical."""
    sizes = {text: kept[text] + lost[text] for text in sorted({*kept, *filter(None, lost)})}
    parts = [f"{lost[text]:,} of {size:,} in class {text!r}" for text, size in sizes.items()]
    told = listing(parts + [f"{lost[None]:,} with no label"] * (None in lost), 20) if lost else ""
    total, gone = sum(sizes.values()), lost.total() - lost[None]
    for text, size in sizes.items():
        share, others = lost[text] / size, (gone - lost[text]) / (total - size)
        noise = math.sqrt(gone / total * (1 - gone / total) * (1 / size + 1 / (total - size)))
        if share - others > max(0.05, others, 1.96 * noise) or (share > 0.25 and lost[text] >= 10):
            warn(
                f"In {name}, --drop-missing left out {share:.0%} of class {text!r} and {others:.0%} of the other rows "
                f"({told}), so the rest may not be typical; --drop the columns that have the gaps, or fill them in."
            )
            break
    return told


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count > 1)}" if count else ""


def _flag_value(columns: Columns, j: int) -> str:
    """The column's position, written so that no heading can be mistaken for it."""
    position = str(j + 1)
    return f"position:{position}" if position in columns.names and columns.names[j] != position else position
