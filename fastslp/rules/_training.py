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
from fastslp.rules._precision import check_units
from fastslp.rules._steps import Frame
from fastslp.rules._transforms import Invertible
from fastslp_kernels.base import layout, status
from fastslp_kernels.base.vector import lanes_in_register
from fastslp_kernels.rules import perceptron, perceptron_lanes, perceptron_setup, unit

if TYPE_CHECKING:
    from fastslp.rules._perceptron import Perceptron

PATH_CHUNK = 50  # Iterations whose weights are held at once.
MOST_ROWS_IN_LANES = 64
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
    """Whichever is faster."""
    return int(perceptron.GRAM if decay == 0 and n <= max(2 * p + 8, 3 * p) else perceptron.COLUMNS)


def _gram_starts(n: int, lanes: int) -> Integers:
    """Where each panel of a packed XX' starts, and where the last one ends."""
    return np.cumsum([0, *(4 * layout.padded(i + 1, lanes) for i in range(0, n, 4))])


@functools.cache
def _lane_entries(n: int, lanes: int) -> Integers:
    """Where each entry of `perceptron_lanes`' tiles lies in a packed XX'."""
    starts = _gram_starts(n, lanes)
    firsts = [starts[i // 4] + 4 * (j - j % lanes) + j % lanes for i in range(0, n, 4) for j in range(i + 4)]
    return np.add.outer(firsts, lanes * np.arange(4)).ravel()


def _in_lanes(state: perceptron.State, n: int, single: bool) -> perceptron.State:
    lanes = lanes_in_register(single)

    def interleaved(values: Floats) -> Floats:
        whole, rest = divmod(len(values), lanes)
        groups: Floats = layout.empty(whole + bool(rest), values.shape[1], lanes, single=single)
        groups[:whole] = values[: whole * lanes].reshape(whole, lanes, values.shape[1]).mT
        groups[whole:] = 0
        groups[whole:, :, :rest] = values[whole * lanes :].T
        return groups.reshape(len(groups), -1)

    tiles = interleaved(state.matrix.take(_lane_entries(n, lanes), axis=1))
    scores = interleaved(state.scores[:, : layout.padded(n, 4)])
    return state._replace(matrix=tiles, unknowns=layout.zeros(*scores.shape, single=single), scores=scores)


class Training:
    """Works in the coordinates of the rule's transform: `sets` and every path are in those, and `frame` leads back.

    `noise` [replicate, p + 1] is added to the starting weights and bias. `steps` are the maps that led to `original`.
    """

    def __init__(self, rule: "Perceptron", original: Sets, noise: Floats | None, steps: Sequence[Map] = ()):
        self.rule, (self._own_maps, sets) = rule, rule._frame(original)
        self.sets, self.frame = sets, Frame([*steps, *self._own_maps], sets)
        self.goals, self.iteration = goals_of(rule, sets.counts), 0
        self._start, self.status = self._starting_point(original, noise)
        check_units(rule.precision, sets.rows)
        form, gain = choose_form(sets.n, sets.p, rule.decay), _GAINS[rule.activation]
        self._single = single = rule.precision == "single"
        self._settings = perceptron.Settings(form, gain, math.log(rule.growth) / 2, rule.decay, rule.guard)
        self._state = self._first_state(form, started=noise is not None or rule.start is not None)
        self._train, goals = perceptron.train, layout.pad(self.goals)
        if form == perceptron.GRAM and sets.n <= MOST_ROWS_IN_LANES and gain and not rule.guard:
            self._state = _in_lanes(self._state, sets.n, single)
            self._train, goals = perceptron_lanes.train, np.repeat(goals, lanes_in_register(single), axis=1)
        self._goals = layout.pad(goals, single=single)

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
        sets, gram, single = self.sets, form == perceptron.GRAM, self._single
        count, p, width = len(sets), sets.p, layout.padded(sets.n)
        size = _gram_starts(sets.n, lanes_in_register(single))[-1] if gram else layout.padded(p, 4) * width
        matrix, rate = layout.empty(count, int(size), single=single), np.ones(count)
        columns = layout.zeros(perceptron_setup.DEPTH * width * gram, single=single)
        perceptron_setup.fill_matrices(sets.rows, p, form, columns, matrix)

        step = self.rule.step
        if step == "auto":
            step = 8.0 if self.rule.activation == "sigmoid" else 0.5  # 0.5 over the squared slope at zero.
            length = layout.padded(max(p, width, perceptron_setup.LANCZOS_STEPS + 1))
            room = layout.empty(3, length, single=single), layout.empty(4, length)
            perceptron_setup.curvatures(matrix, p, form, layout.pad(np.sqrt(self.goals[1])), *room, rate)
            rate = 1 / np.where(rate > 1e-300, rate, 1)
            if gram:
                matrix *= rate.astype(matrix.dtype)[:, None]
        if gram:
            matrix += 1

        scores = layout.zeros(count, width, single=single)
        if started:
            weights = layout.pad(self._start[:, :p])
            scores[:, : sets.n] = scores_at(sets.rows, weights) + self._start[:, p, None]
        progress = np.tile([math.log(step) / 2, math.nan, math.nan], (count, 1))
        unknowns = layout.zeros(count, width, single=single) if gram else layout.pad(self._start, single=single)
        return perceptron.State(matrix, rate, unknowns, scores, progress)

    def advance(self, checkpoints: Sequence[int] | Integers) -> Planes:
        """The hyperplanes at these later iterations, in rising order."""
        sets, state, marks = self.sets, self._state, np.asarray(checkpoints, np.int64)
        path = Planes.blank(sets, planes=marks.size)
        path.status = self.status.copy()
        work = layout.zeros(4, max(state.scores.shape[1], state.unknowns.shape[1]), single=self._single)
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
