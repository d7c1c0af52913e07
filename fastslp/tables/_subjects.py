"""The subject that each row is from: as the user names it, or as a column betrays it."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import groupby

from fastslp._core.errors import InputError, TableWarning, warn
from fastslp.tables._columns import Column, Columns, Field
from fastslp.tables._kinds import SUBJECT, may_name_rows, why_no_feature
from fastslp.tables._numbers import Cell, as_text, is_text, is_whole, lacks_number, name_key

# Where a name may part into a subject and a visit, as in S01_3 or P07b.
_STEMS = ("(.*)_", "(.*)-", r"(.*)\.", "(.*) ", "(.*?)_", "(.*?)-", r"(.*\d)[A-Za-z]+\d*$")


def find_group(columns: Columns, label: Field | None, group: Column | None, pattern: str | None) -> Field | None:
    """The column of the table, or else of its file of labels. A pattern alone applies to the names of the rows."""
    if group is None and pattern is not None:
        names = [j for j in range(len(columns.cells)) if why_no_feature(columns, j) in ("names", "row names")]
        if len(names) != 1:
            raise InputError("--group-pattern picks the subject out of a column; name that column with --group.")
        return Field(columns, names[0])
    if group is None:
        return None
    table = label.table if label and label.table.has(group) and not columns.has(group) else columns
    return Field(table, table.find_one(group, "--group"))


def read_groups(
    field: Field, pattern: str | None, labels: Sequence[str | None], *, asked: bool = True
) -> list[str | None]:
    """Each row's group, or None if it is missing. `pattern` picks it out of the cell: its first brackets, if any."""
    texts = [None if lacks_number(cell) else as_text(cell) for cell in field.cells]
    groups = [text and name_key(text) for text in texts] if pattern is None else _parts(field, texts, pattern)
    if asked and len(set(groups)) == len(groups):
        found = _find_stem(field.cells, labels)
        remedy = f"--group-pattern '{found[0]}' gives {found[1]:,} subjects" if found else "see --group-pattern"
        warn(
            f"In {field.table.name}, each row is a group of its own, so --group changes nothing; if the subject is "
            f"part of a name, {remedy}.",
            TableWarning,
        )
    return groups


def _parts(field: Field, texts: Sequence[str | None], pattern: str) -> list[str | None]:
    try:
        expression = re.compile(pattern)
    except (re.error, TypeError) as error:
        raise InputError(
            f"--group-pattern {pattern!r} is no regular expression ({error}); give one like (.*)_"
        ) from None
    groups = [text and _stem(expression, text) for text in texts]
    for i in (i for i, text in enumerate(texts) if text and not groups[i]):
        raise InputError(
            f"{field.table.place(i, field.j)} holds {texts[i]!r}, in which --group-pattern {pattern} finds no group; "
            "give a pattern that fits every name."
        )
    return groups


def _stem(expression: re.Pattern[str], text: str) -> str | None:
    found = expression.search(text)
    return found[min(1, expression.groups)].casefold() if found and found[min(1, expression.groups)] else None


def find_subjects(columns: Columns, among: Iterable[int], labels: Sequence[str | None], *, tell: bool) -> list[int]:
    """The columns that hold subjects with several rows each. With `tell`, it warns of those and of likely others."""
    found, advice = [], []
    for j in among:
        if not may_name_rows(columns, j):
            continue
        rows = [i for i, cell in enumerate(columns.cells[j]) if not lacks_number(cell) and labels[i] is not None]
        cells, classes = [columns.cells[j][i] for i in rows], [labels[i] for i in rows]
        if not all(is_text(cell) or is_whole(cell) for cell in set(cells)):
            continue
        names, flags = list(map(name_key, cells)), f"--group {columns.flag_value(j)}"
        count = len(set(names))
        if count < 0.9 * len(names):
            sure = count >= 4 and SUBJECT.fullmatch(columns.names[j]) is not None
            sure = sure or (columns.is_text(j) and _keeps_to_classes(names, classes))
            found += [j] * sure
            if sure or (sum(1 for _ in groupby(names)) == count and _keeps_to_classes(names, classes)):
                advice.append((j, count, flags))
        elif tell and columns.is_text(j) and (stem := _find_stem(cells, classes)):
            advice.append((j, stem[1], f"{flags} --group-pattern '{stem[0]}'"))
    for j, count, flags in advice if tell else ():
        warn(
            f"In {columns.name}, {columns.title(j)} seems to name {count:,} subjects with several examples each. "
            f"A subject on both sides of a split makes the error too low; if they are subjects, give {flags}"
            + (f" (or --use {columns.flag_value(j)} if it is a feature)." if j in found else " to keep each together."),
            TableWarning,
        )
    return found


def _find_stem(names: Sequence[Cell], classes: Sequence[str | None]) -> tuple[str, int] | None:
    """A pattern that seems to pick subjects out of the names, and their number."""
    for expression in map(re.compile, _STEMS):
        stems = [_stem(expression, as_text(name)) for name in names]
        if None not in stems and _keeps_to_classes(stems, classes):
            return expression.pattern, len(set(stems))
    return None


def _keeps_to_classes(names: Sequence[Hashable], classes: Sequence[str | None]) -> bool:
    """Whether there are many names, and the rows of each are of one class, as chance would not have it."""
    sizes, counts = Counter(names), Counter(classes)
    if len(sizes) < max(6, 2 * len(counts)) or len(set(zip(names, classes, strict=True))) > len(sizes):
        return False
    chance = 1.0
    for size in sizes.values():
        chance *= sum((count / len(classes)) ** size for count in counts.values())
    return chance < 1e-3
