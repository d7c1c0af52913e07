"""A plan's tables, words and plot."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fastslp.planning._answer import Answer, Goal
from fastslp.results._statistics import explain

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """What `plan` found. `seed` repeats it, and is None if nothing was drawn."""

    seed: int | None
    _name: str
    _goal: Goal
    _answers: list[Answer]
    _anchor: int | None  # The largest size that was measured on a pilot.

    def __repr__(self) -> str:
        return self.conclusion()

    def summary(self) -> "pd.DataFrame":
        """A row for each rule: `verdict`, the `size` needed, the `error` there, the rule's `limit`, and the `method`.

        The verdict is "reachable", "unreachable", "cannot tell" or "no fit", and only the first has a size. Columns
        that end in `_low` and `_high` hold an 80% interval for a pilot, and a 95% interval for a simulation.
        """
        import pandas as pd

        return pd.DataFrame(self._rows()).astype(dict.fromkeys(("size", "size_low", "size_high"), float))

    def curve(self) -> "pd.DataFrame":
        """A row for each rule and size: `error`, `low`, `high`, and `kind`.

        The kind is "exact" or "simulated" for a model, and "measured" or "extrapolated" for a pilot.
        """
        import pandas as pd

        return pd.DataFrame(self._curve_rows(), columns=["rule", "size", "error", "low", "high", "kind"])

    def conclusion(self) -> str:
        """The goal, and each rule's answer in a line of words."""
        lines = [f"The goal is {self._goal}."]
        lines += [f"{answer.learner.label}: {answer.words}" for answer in self._answers]
        if self._anchor is not None:
            lines.append(
                f"Ranges are 80% intervals. Errors are measured up to {self._anchor:,} rows per class, and "
                "extrapolated beyond by a Gaussian model."
            )
        return "\n".join(lines)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Each rule's curve and the size that it needs. A pilot's extrapolated part is dashed, on a grey ground."""
        from fastslp.results import _style

        ax = _style.axes_or_new(ax)
        for answer, style in zip(
            self._answers, _style.styles([a.learner.rule.name for a in self._answers]), strict=True
        ):
            label = _style.plain(answer.learner.label + f" ({answer.verdict})" * (answer.verdict != "reachable"))
            _draw(ax, answer, style | {"label": label})
        if self._goal.target is not None:
            ax.axhline(self._goal.target, color=_style.GREY, linestyle=":", linewidth=1, label="target")
        if any(answer.verdict == "reachable" for answer in self._answers):
            ax.plot([], [], "*", color=_style.GREY, markersize=10, label="size needed")
        _style.log_axis(ax, "x")
        if self._anchor is not None:
            _mark_extrapolation(ax, self._anchor)
        elif ax.dataLim.y1 > 4 * ax.dataLim.y0 > 0:
            _style.log_axis(ax, "y")
        share = self._goal.probability
        quantity = "Expected error" if share is None else f"{100 * share:g}% quantile of the error"
        ax.set(xlabel="Rows per class", ylabel=quantity + ", with 80% interval" * (self._anchor is not None))
        _style.set_title(ax, self._name)
        _style.finish(ax)
        return ax

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {
                "rule": answer.learner.label,
                "verdict": answer.verdict,
                **dict(zip(("size", "size_low", "size_high"), map(_whole, answer.size), strict=True)),
                "error": answer.error,
                **dict(zip(("limit", "limit_low", "limit_high"), answer.limit, strict=True)),
                "method": answer.method,
            }
            for answer in self._answers
        ]

    def _curve_rows(self) -> list[dict[str, Any]]:
        return [
            {"rule": answer.learner.label, "size": size, "error": error, "low": low, "high": high, "kind": kind}
            for answer in self._answers
            for size, (error, low, high), kind in answer.points
        ]


def _whole(size: float) -> float:
    return int(size) if math.isfinite(size) else size


def _draw(ax: "Axes", answer: Answer, style: dict[str, Any]) -> None:
    colour = style["color"]
    sizes, errors, lows, highs = np.reshape([(point.size, *point.error) for point in answer.points], (-1, 4)).T
    known = sum(point.kind != "extrapolated" for point in answer.points)
    solid = {"linestyle": "-"} if answer.method == "pilot" else {"markersize": 3}
    ax.plot(sizes[:known], errors[:known], **style | solid)
    if known < len(sizes):
        ax.plot(sizes[max(known - 1, 0) :], errors[max(known - 1, 0) :], "--", color=colour, linewidth=1.3)
    ax.fill_between(sizes, lows, highs, color=colour, alpha=0.13, linewidth=0)
    if answer.verdict == "reachable":
        ax.plot([answer.size.low, answer.size.high], [answer.error] * 2, "|-", color=colour, linewidth=0.8)
        ax.plot(answer.size.value, answer.error, "*", color=colour, markersize=12, markeredgecolor="white", zorder=3)


def _mark_extrapolation(ax: "Axes", anchor: int) -> None:
    left, right = ax.get_xlim()
    left, right = min(left, anchor / 2), max(right, 2 * anchor)
    ax.axvspan(anchor, right, color="#000000", alpha=0.05, linewidth=0, zorder=0)
    ax.set(xlim=(left, right), ylim=(0, 1.08 * ax.get_ylim()[1]))
    for text, side in (("measured  ", "right"), ("  extrapolated", "left")):
        ax.text(anchor, 0.985, text, transform=ax.get_xaxis_transform(), ha=side, va="top", fontsize=8.5)


def tables_of(plan: Plan, *, curve: bool, for_reading: bool) -> list[list[dict[str, Any]]]:
    """A reader of a pilot's plan gets both tables, and full names; a program gets the one that it asked for."""
    errors = plan._curve_rows()
    larger = [row for row in errors if for_reading and plan._anchor and row["size"] >= plan._anchor]
    tables = [errors] if curve else [*[larger] * bool(larger), plan._rows()]
    return [[explain(row, "error", "balanced error", 0.5) if for_reading else row for row in rows] for rows in tables]
