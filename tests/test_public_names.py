"""What programs may rely on. Lines are added to the fixture on purpose; none is ever removed or changed."""

import dataclasses
import inspect
import re
from pathlib import Path

import fastslp as fs
from fastslp.cli import _COMMANDS
from fastslp.engine._running import Running
from fastslp.planning._report import Plan
from fastslp.rules._fit import Fitted
from fastslp.rules._hyperplanes import Hyperplanes

PROMISED = Path(__file__).parent / "fixtures" / "public-names.txt"
RETURNED = (fs.Result, Plan, Fitted, Hyperplanes)  # Users do not construct these.


def parameters(title, function):
    yield title
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        if one.kind is one.VAR_KEYWORD:
            yield from (f"{title} {name}" for name in Running.__annotations__)
        elif one.name != "self":
            position = f" at {place}" if one.kind is one.POSITIONAL_OR_KEYWORD else ""
            yield f"{title} {one.name}{position}" + (" (required)" if one.default is one.empty else f"={one.default!r}")


def members(title, kind):
    yield title
    if issubclass(kind, fs.rules.Rule):
        yield from (f"{title} {name}={field.default!r}" for name, field in kind.model_fields.items())
        yield from (line for line in parameters(title, kind.__init__) if line.endswith(("(required)", "=None")))
        return
    if kind not in RETURNED and not issubclass(kind, Exception):
        yield from parameters(title, kind)
    ours = [base for base in kind.__mro__ if base.__module__.startswith("fastslp")]
    names = {name for base in ours for name in vars(base)}
    names |= {field.name for field in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else set()
    # The methods that end in _request are scikit-learn's.
    for name in (name for name in names if not name.startswith("_") and not name.endswith("_request")):
        member = getattr(kind, name, None)
        yield from parameters(f"{title}.{name}", member) if callable(member) else [f"{title}.{name}"]


def surface(command):
    for module in (fs, fs.rules, fs.theory, fs.estimators):
        for name in module.__all__:
            title, value = f"{module.__name__}.{name}", getattr(module, name)
            describe = members if inspect.isclass(value) else parameters if callable(value) else None
            yield from describe(title, value) if describe else [title]
    for kind in RETURNED[1:]:
        yield from members(kind.__name__, kind)
    for name in (function.__name__ for function in _COMMANDS):
        for flags in re.findall(r"^  (-\S+(?: (?:/ )?-\S+)?)", command(name, "--help")[1], re.MULTILINE):
            yield from (f"fastslp {name} {flag}" for flag in re.findall(r"-[\w-]+", flags))


def test_the_public_names_are_those_promised(command):
    found, promised = set(surface(command)), set(PROMISED.read_text().splitlines())
    assert not promised - found, "These were promised."
    assert not found - promised, f"Make these private, or promise them in {PROMISED.name}."
