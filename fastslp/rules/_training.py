"""A block of perceptrons in training, which can be read at any iteration."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastslp._core.arrays import Array, Floats, Integers
from fastslp._core.parts import Map
from fastslp._core.sets import Sets
from fastslp._core.stopping import WORK_PER_CALL, check_stop
from fastslp.rules._planes import Planes, scores_at
from fastslp.rules._precision import check_units, stored_in
from fastslp.rules._steps import Frame
from fastslp.rules._transforms import Invertible
from fastslp_kernels.base import layout, status
from fastslp_kernels.rules import perceptron, perceptron_lanes, perceptron_setup, unit

if TYPE_CHECKING:
    from fastslp.rules._perceptron import Perceptron

PATH_CHUNK = 50  # Iterations whose weights are held at once.
LARGEST_FULL_GRAM = 64  # Up to this order, XX' fits the first-level cache.
SETBACK = 0.1  # A cost this far above an earlier one, as a share, is no mild oscillation.
_GAINS = {"linear": 0.0, "sigmoid": 1.0, "tanh": 2.0}


class Measures(NamedTuple):
    """Of hyperplanes on given rows, each [replicate, hyperplane]."""

    error: Floats
    cost: Floats  # Without the decay.
    margin: Floats
    norm: Floats


def goals_of(rule: "Perceptron", counts: tuple[int, ...]) -> Floats:
    """Each row's target on the kernel's scale, and its share of the cost."""
    targets = np.array(rule._target_values)
    shares = 0.5 / np.array(counts) if rule.balance else np.full(2, 1 / sum(counts))
    return np.repeat([(targets + 1) / 2 if rule.activation == "tanh" else targets, shares], counts, axis=1)


def measure(rule: "Perceptron", rows: Floats, counts: tuple[int, ...], goals: Floats, planes: Planes) -> Measures:
    sides = layout.pad(np.repeat([-1 / max(counts[0], 1), 1 / max(counts[1], 1)], counts))
    out, gain = np.empty((4, *planes.bias.shape)), _GAINS[rule.activation]
    unit.measure(rows, sides, layout.pad(goals), gain, planes.weights, planes.bias, layout.empty(sides.size), out)
    return Measures(*out)


def had_setback(costs: Floats) -> Array:
    """Where a cost [replicate, iteration] is clearly above an earlier one. Under 1e-20, a cost is mostly rounding."""
    least = np.fmin.accumulate(costs, axis=1)
    with np.errstate(invalid="ignore"):
        return np.asarray(costs > least + SETBACK * np.abs(least) + 1e-20)


def choose_form(n: int, p: int, decay: float) -> int:
    """Whichever reads fewer numbers in a step."""
    if decay == 0 and n <= LARGEST_FULL_GRAM and n <= 2 * p + 8:
        return int(perceptron.GRAM)
    return int(perceptron.TRIANGLE if decay == 0 and LARGEST_FULL_GRAM < n <= 3 * p else perceptron.COLUMNS)


@functools.cache
def _tile_entries(n: int) -> Integers:
    """Where each entry of `perceptron_lanes`' tiles lies in a full Gram matrix. Rows past the last repeat it."""
    entries = [(min(i + k, n - 1), j) for i in range(0, n, 4) for j in range(i + 4) for k in range(4)]
    return np.array([row * layout.padded(n) + column for row, column in entries], dtype=np.int64)


def _in_lanes(state: perceptron.State, n: int) -> perceptron.State:
    def interleaved(values: Floats) -> Floats:
        whole, rest = divmod(len(values), layout.LANES)
        groups: Floats = layout.empty(whole + bool(rest), values.shape[1], layout.LANES)
        groups[:whole] = values[: whole * layout.LANES].reshape(whole, layout.LANES, values.shape[1]).mT
        groups[whole:] = 0
        groups[whole:, :, :rest] = values[whole * layout.LANES :].T
        return groups.reshape(len(groups), -1)

    tiles = interleaved(state.matrix.reshape(len(state.matrix), -1).take(_tile_entries(n), axis=1))
    scores = interleaved(state.scores[:, : layout.padded(n, 4)])
    return state._replace(
        matrix=tiles.reshape(len(tiles), -1, 4 * layout.LANES), unknowns=layout.zeros(*scores.shape), scores=scores
    )


class Training:
    """Works in the coordinates of the rule's transform: `sets` and every path are in those, and `frame` leads back.

    `noise` [replicate, p + 1] is added to the starting weights and bias. `steps` are the maps that led to `original`.
    """

    def __init__(self, rule: "Perceptron", original: Sets, noise: Floats | None, steps: Sequence[Map] = ()):
        self.rule, (self._own_maps, sets) = rule, rule._frame(original)
        self.sets, self.frame = sets, Frame([*steps, *self._own_maps], sets)
        self.goals, self.iteration = goals_of(rule, sets.counts), 0
        self._start, self.status = self._starting_point(original, noise)
        form = choose_form(sets.n, sets.p, rule.decay)
        gain = _GAINS[rule.activation]
        self._settings = perceptron.Settings(form, gain, math.log(rule.growth) / 2, rule.decay, rule.guard)
        self._state = self._first_state(form, started=noise is not None or rule.start is not None)
        self._train, self._goals = perceptron.train, layout.pad(self.goals)
        if form == perceptron.GRAM and gain and not rule.guard:
            self._state = _in_lanes(self._state, sets.n)
            self._train, self._goals = perceptron_lanes.train, layout.pad(np.repeat(self._goals, layout.LANES, axis=1))
        check_units(rule.precision, sets.rows)
        trained = {name: getattr(self._state, name) for name in ("matrix", "unknowns", "scores")}
        self._state = self._state._replace(**{name: stored_in(rule.precision, one) for name, one in trained.items()})
        self._goals = stored_in(rule.precision, self._goals)

    def _starting_point(self, original: Sets, noise: Floats | None) -> tuple[Floats, layout.Codes]:
        start, p = layout.zeros(len(original), layout.padded(original.p + 1)), original.p
        given = self.rule._starting_planes(original)
        if given is not None:
            weights, bias = given.weights, given.bias
            for one in self._own_maps:
                assert isinstance(one, Invertible)
                weights, bias = one.push_forward(weights, bias)
            start[:, :p], start[:, p] = weights[:, -1, :p], bias[:, -1]
        if noise is not None:
            start[:, : p + 1] += noise
        return start, np.full(len(original), status.DONE, np.int8) if given is None else given.status

    def _first_state(self, form: int, started: bool) -> perceptron.State:
        sets, gram = self.sets, form != perceptron.COLUMNS
        count, p, width = len(sets), sets.p, layout.padded(sets.n)
        tiles = width // layout.LANES * (width // layout.LANES + 1), 4 * layout.LANES
        shape = {perceptron.COLUMNS: (p, width), perceptron.GRAM: (sets.n, width), perceptron.TRIANGLE: tiles}[form]
        matrix, rate = layout.empty(count, *shape), np.ones(count)
        room = layout.zeros(p * gram, width), layout.empty(width * (form == perceptron.TRIANGLE), width)
        perceptron_setup.fill_matrices(sets.rows, form, *room, matrix)

        step = self.rule.step
        if step == "auto":
            step = 8.0 if self.rule.activation == "sigmoid" else 0.5  # 0.5 over the squared slope at zero.
            work = layout.empty(7, layout.padded(max(p, width, perceptron_setup.LANCZOS_STEPS + 1)))
            perceptron_setup.curvatures(matrix, form, layout.pad(np.sqrt(self.goals[1])), work, rate)
            rate = 1 / np.where(rate > 1e-300, rate, 1)
            if gram:
                matrix *= rate[:, None, None]
        if gram:
            matrix += 1

        scores = layout.zeros(count, width)
        if started:
            weights = layout.pad(self._start[:, :p])
            scores[:, : sets.n] = scores_at(sets.rows, weights) + self._start[:, p, None]
        progress = np.tile([math.log(step) / 2, math.nan, math.nan], (count, 1))
        return perceptron.State(
            matrix, rate, layout.zeros(count, width) if gram else layout.pad(self._start), scores, progress
        )

    def advance(self, checkpoints: Sequence[int] | Integers) -> Planes:
        """The hyperplanes at these later iterations, in rising order."""
        sets, state, marks = self.sets, self._state, np.asarray(checkpoints, np.int64)
        path = Planes.blank(sets, planes=marks.size)
        path.status = self.status.copy()
        work = stored_in(self.rule.precision, layout.zeros(4, max(state.scores.shape[1], state.unknowns.shape[1])))
        fixed = self._settings, self._goals, sets.rows, self._start, sets.p, state
        budget = max(1, WORK_PER_CALL // (2 * state.matrix.size + 100 * state.scores.size))
        column = 0
        while column < marks.size:
            check_stop()
            # Short of the next checkpoint, a call writes its column all the same, and the next call writes it again.
            reached = int(np.searchsorted(marks, self.iteration + budget, side="right"))
            stops = marks[column:reached] if reached > column else np.array([self.iteration + budget])
            self._train(*fixed, np.diff(stops, prepend=self.iteration), column, work, path.weights, path.bias)
            column, self.iteration = reached, int(stops[-1])
        return path

    def every_iteration(self) -> Iterator[tuple[Integers, Planes]]:
        while self.iteration < self.rule.iterations:
            marks = np.arange(self.iteration, min(self.iteration + PATH_CHUNK, self.rule.iterations)) + 1
            yield marks, self.advance(marks)

    def measure(self, path: Planes) -> Measures:
        return measure(self.rule, self.sets.rows, self.sets.counts, self.goals, path)

    def cost(self, measures: Measures) -> Floats:
        """What training descends, with the decay."""
        with np.errstate(over="ignore", invalid="ignore"):
            return measures.cost + self.rule.decay * measures.norm**2 / 2

    def to_original(self, path: Planes) -> Planes:
        return Planes(*self.frame.pull_back(path.weights, path.bias), path.status, path.extras)
