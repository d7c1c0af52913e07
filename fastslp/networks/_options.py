"""How a network is coded, trained and stopped."""

from typing import Annotated, Any, Literal, get_args

import numpy as np
from pydantic import BeforeValidator, Field

from fastslp._arrays import Floats
from fastslp._errors import InputError, whole_number
from fastslp._options import Count, Number, Options, Positive

Coding = Literal["per-class", "ordered"]
Optimiser = Literal["rprop", "gradient"]
Stop = Literal["best", "last", "patience"]
Transform = Literal["zscore", "none"]

STOPS: tuple[Stop, ...] = get_args(Stop)  # In the kernel's order.
MOST_HIDDEN = 1000
GRADIENT_STEP = 4.0


def _split(value: object) -> object:
    return value.split("/") if isinstance(value, str) else value


Targets = Annotated[tuple[Annotated[Number, Field(ge=0, le=1)], ...], BeforeValidator(_split)]


class Training(Options):
    coding: Coding = "per-class"
    targets: Targets | None = Field(None, description="numbers from 0 to 1, as 0.1/0.9")
    optimiser: Optimiser = "rprop"
    step: Annotated[Positive, Field(le=1e6)] | None = Field(None, description="a positive number up to 1e6")
    iterations: Annotated[Count, Field(le=10**7)] = Field(500, description="a whole number from 1 to 10,000,000")
    stop: Stop = "best"
    patience: Count = Field(10, description="a whole number of iterations, 1 or more")
    transform: Transform = "zscore"

    @classmethod
    def _title(cls) -> str:
        return "the network"

    def targets_for(self, classes: int) -> list[float]:
        count = classes if self.coding == "ordered" else 2
        targets = np.linspace(0.1, 0.9, count).round(12).tolist() if self.targets is None else list(self.targets)
        if self.coding == "ordered" and not len(set(targets)) == len(targets) == count:
            raise InputError(f"The targets are {targets}; give {count} different numbers, one for each class.")
        if self.coding == "per-class" and (len(targets) != 2 or targets[0] >= targets[1]):
            raise InputError(f"The targets are {targets}; with an output per class, give a low and a high one.")
        return list(targets)

    def codes(self, classes: int) -> Floats:
        """The outputs that stand for each class, [class, output]."""
        targets = np.array(self.targets_for(classes))
        return targets[:, None] if self.coding == "ordered" else targets[np.eye(classes, dtype=int)]

    def step_for(self, p: int) -> float:
        """iRprop- moves all p weights of a unit at once, so its first step shrinks with p."""
        return self.step or (0.1 / p if self.optimiser == "rprop" else GRADIENT_STEP)

    def resolved(self, p: int, classes: int) -> dict[str, Any]:
        return self.model_dump() | {"targets": self.targets_for(classes), "step": self.step_for(p)}


def checked_hidden(hidden: object) -> int:
    return whole_number("A hidden size", hidden, 0, MOST_HIDDEN)
