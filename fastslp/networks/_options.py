"""How a network is coded, trained and stopped."""

from typing import Annotated, Any, Literal, get_args

import numpy as np
from pydantic import BeforeValidator, Field

from fastslp._core.arrays import Floats
from fastslp._core.errors import InputError, whole_number
from fastslp._core.options import Count, Number, Options, Positive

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
    targets: Targets = Field((0.1, 0.9), description="numbers from 0 to 1, as 0.1/0.9")
    optimiser: Optimiser = "rprop"
    step: Literal["auto"] | Annotated[Positive, Field(le=1e6)] = Field("auto", description="auto, or above 0 to 1e6")
    iterations: Annotated[Count, Field(le=10**7)] = Field(500, description="a whole number from 1 to 10,000,000")
    stop: Stop = "best"
    patience: Count = Field(10, description="a whole number of iterations, 1 or more")
    transform: Transform = "zscore"

    @classmethod
    def _title(cls) -> str:
        return "the network"

    def codes(self, classes: int) -> Floats:
        """The outputs that stand for each class, [class, output]."""
        given = list(self.targets)
        if self.coding == "per-class":
            if len(given) != 2 or given[0] >= given[1]:
                raise InputError(f"The targets are {given}; with an output per class, give a low and a high one.")
            return np.where(np.eye(classes), given[1], given[0])
        if len(given) not in (2, classes) or len(set(given)) < len(given):
            raise InputError(f"The targets are {given}; give the first and last, or {classes} different numbers.")
        return (np.linspace(given[0], given[1], classes) if len(given) == 2 else np.array(given))[:, None]

    def step_for(self, p: int) -> float:
        """iRprop- moves all p weights of a unit at once, so its first step shrinks with p."""
        automatic = 0.1 / p if self.optimiser == "rprop" else GRADIENT_STEP
        return automatic if self.step == "auto" else self.step

    def resolved(self, p: int, classes: int) -> dict[str, Any]:
        """The options as one fit used them, with its own step and each ordered class's target."""
        targets = self.codes(classes)[:, 0].tolist() if self.coding == "ordered" else list(self.targets)
        return self.model_dump() | {"targets": targets, "step": self.step_for(p)}


def checked_hidden(hidden: object) -> int:
    return whole_number("A hidden size", hidden, 0, MOST_HIDDEN)
