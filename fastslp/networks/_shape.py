"""A network's architecture: its weights, its start, and its response to rows."""

import math
from typing import NamedTuple

import numpy as np

from fastslp._core.arrays import Floats, Integers
from fastslp_kernels.base import layout, philox
from fastslp_kernels.rules import network


class Shape(NamedTuple):
    p: int
    hidden: int
    outputs: int

    @property
    def first_layer(self) -> int:
        return (self.p + 1) * (self.hidden or self.outputs)

    @property
    def weights(self) -> int:
        """Biases included."""
        return self.first_layer + (self.hidden + 1) * self.outputs * (self.hidden > 0)

    @property
    def work_per_row(self) -> int:
        """Multiply-adds in one iteration, with an exponential counted as 30."""
        return 3 * self.weights + 30 * (self.hidden + self.outputs)

    def work(self) -> network.Work:
        sums = layout.empty(layout.padded(self.weights), layout.LANES)
        return network.Work(layout.empty(self.hidden, network.TILE), layout.empty(self.outputs, network.TILE), sums)

    def start(self, key: int, replicate: int, fold: int) -> Floats:
        """Uniform within 0.5 of zero. Past 16 inputs a unit's range narrows, so that it does not start saturated."""
        chance = layout.empty(1, layout.padded(self.weights, philox.BATCH))
        philox.uniforms(key, replicate, fold, chance)
        weights = chance[0, : self.weights] - 0.5
        weights[: self.first_layer] *= 4 / math.sqrt(max(self.p, 16))
        weights[self.first_layer :] *= 4 / math.sqrt(max(self.hidden, 16))
        return np.asarray(weights)


def respond(shape: Shape, weights: Floats, codes: Floats, inputs: Floats, rows: int) -> tuple[Floats, Integers]:
    """For tiles of inputs: the squared error against each class's code, [class, row], and the nearest class."""
    length = len(inputs) * network.TILE
    distances, nearest = layout.empty(len(codes), length), layout.empty(length)
    network.respond(weights, inputs, codes, shape.work(), distances, nearest)
    return distances[:, :rows], nearest[:rows].astype(np.int64)
