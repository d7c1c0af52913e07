"""Training a network on given rows, stopped by held-out rows or by an inner cross-validation."""

from typing import NamedTuple

import numpy as np

from fastslp._core.arrays import Floats, Integers
from fastslp._core.stopping import WORK_PER_CALL, check_stop
from fastslp.networks._options import STOPS, Training
from fastslp.networks._rows import Part, Scaling
from fastslp.networks._shape import Shape
from fastslp_kernels.base import layout
from fastslp_kernels.rules import network, network_training

INNER_FOLDS = 5


class Run(NamedTuple):
    scaling: Scaling
    kept: Floats  # [stop, padded weights]
    kept_at: Integers  # [stop]
    training_mse: Floats  # [iteration], from 0.
    validation_mse: Floats  # What the weights were kept by.


class Trainer:
    def __init__(self, options: Training, p: int, hidden: int, classes: int):
        self.options, self.codes = options, options.codes(classes)
        self.shape = Shape(p, hidden, self.codes.shape[1])

    def working_floats(self, rows: int) -> int:
        p, _, outputs = self.shape
        per_row = 4 * layout.padded(p) + 2 * (outputs + len(self.codes)) + 8
        return int((rows + network.TILE) * per_row + 20 * self.shape.weights + 6 * self.options.iterations)

    def validated(self, start: Floats, training: Part, validation: Part) -> Run:
        """Keeps weights by their error on `validation`."""
        return self._run(start, training, validation, None)

    def guided(self, start: Floats, training: Part, guide: Floats) -> Run:
        """Keeps weights by the errors in `guide` [iteration]."""
        return self._run(start, training, training.subset(np.zeros(len(training.chosen), bool)), guide)

    def unstopped(self, start: Floats, training: Part) -> Run:
        return self.guided(start, training, -np.arange(self.options.iterations + 1.0))

    def nested(self, start: Floats, training: Part) -> Run:
        """Keeps weights by a cross-validation within `training`, all of whose runs have the same start."""
        splits = (training.split(INNER_FOLDS, fold) for fold in range(INNER_FOLDS))
        guide, share = np.zeros(self.options.iterations + 1), 0.0
        for inner, held in splits:
            if held.chosen.size:
                guide += self.validated(start, inner, held).validation_mse
                share += held.shares.sum()
        return self.guided(start, training, guide / share) if share else self.unstopped(start, training)

    def _run(self, start: Floats, training: Part, validation: Part, guide: Floats | None) -> Run:
        options, shape, end = self.options, self.shape, self.options.iterations + 1
        scaling = training.scaling(shape.p, options.transform)
        tiles = training.tiles(scaling, self.codes), validation.tiles(scaling, self.codes)
        kept, (gradient, previous, steps) = layout.zeros(2, len(STOPS), layout.padded(shape.weights))
        kept[network_training.LAST, : shape.weights], steps[:] = start, options.step_for(shape.p)
        kept_at, (training_mse, validation_mse) = np.zeros(len(STOPS), np.int64), np.empty((2, end))
        state = network_training.State(kept, kept_at, gradient, previous, steps, training_mse, validation_mse)
        guide = validation_mse if guide is None else guide
        rows = network.TILE * sum(len(part.inputs) for part in tiles)
        length, work = max(1, WORK_PER_CALL // (rows * shape.work_per_row)), shape.work()
        rprop = options.optimiser == "rprop"
        for first in range(0, end, length):
            check_stop()
            network_training.train(*tiles, guide, rprop, options.patience, first, min(first + length, end), work, state)
        return Run(scaling, kept, kept_at, training_mse, guide)
