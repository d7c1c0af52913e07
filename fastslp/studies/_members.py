"""The rules of a study, with their labels."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from fastslp.rules._rule import Rule
from fastslp.rules._text import as_rule
from fastslp.sources._gaussian import Gaussian
from fastslp.sources._source import Source
from fastslp.studies._foreign import ForeignRule
from fastslp.studies._study import as_list, refuse_repeats


class Entry(NamedTuple):
    label: str
    rule: Rule

    def resolved(self) -> dict[str, Any]:
        return self.rule._resolved() | {"label": self.label}


def checked_rules(name: str, rules: object, source: Source) -> list[Entry]:
    """A rule given as text keeps that text as its label."""
    entries = [_entry(rule) for rule in as_list(name, rules)]
    for entry in entries:
        entry.rule._check(source.p, isinstance(source, Gaussian))
    labels = [entry.label for entry in entries]
    refuse_repeats("rule", labels)
    refuse_repeats("rule", labels, [entry.rule for entry in entries])
    return entries


def _entry(given: Any) -> Entry:
    if hasattr(given, "fit") and hasattr(given, "predict"):
        foreign = ForeignRule(estimator=given)
        return Entry(str(foreign), foreign)
    if isinstance(given, Mapping) and "label" in given:
        return Entry(str(given["label"]), as_rule({key: value for key, value in given.items() if key != "label"}))
    rule = as_rule(given)
    return Entry(given.strip() if isinstance(given, str) else str(rule), rule)
