"""Rules from their text form, or from a study file's table."""

from collections.abc import Mapping
from typing import Any

from fastslp._core.errors import InputError, unknown
from fastslp._core.options import split_text
from fastslp.rules._rule import Rule

_OTHER_NAMES = {"nearest-centroid": "euclidean", "slp": "perceptron"}


def rule_types() -> dict[str, type[Rule]]:
    from fastslp import rules

    kinds = [getattr(rules, name) for name in rules.__all__]
    return {kind.name: kind for kind in kinds if kind not in (Rule, rules.Custom)}


def as_rule(rule: str | Rule | Mapping[str, Any]) -> Rule:
    if isinstance(rule, Rule):
        return rule
    options: dict[str, Any]
    if isinstance(rule, str):
        name, options = split_text(rule)
    elif isinstance(rule, Mapping) and "name" in rule:
        options = dict(rule)
        name = str(options.pop("name"))
    else:
        raise InputError(f"{rule!r} is not a rule; give text such as 'rda:ridge=1', or one of fastslp.rules.")
    kinds = rule_types()
    kind = kinds.get(name.lower().replace("_", "-"))
    if kind is None:
        if name.lower() in _OTHER_NAMES:
            raise InputError(f"Unknown rule {name!r}; here it is called {_OTHER_NAMES[name.lower()]}.")
        if "," in name:
            raise InputError(f"Unknown rule {name!r}; give one rule at a time, as --rule fisher --rule rda:ridge=1.")
        raise unknown("rule", name, kinds)
    return kind(**options)
