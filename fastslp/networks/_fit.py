"""One network fitted to all of a user's rows, as plain arrays, and its use on new rows."""

from typing import NamedTuple

import numpy as np

from fastslp._core.arrays import Floats, Integers
from fastslp._core.errors import InputError
from fastslp._core.limits import require_memory
from fastslp._core.streams import stream_key
from fastslp.networks._options import STOPS, Training, checked_hidden
from fastslp.networks._rows import Part, Scaling
from fastslp.networks._shape import Shape, respond
from fastslp.networks._training import Trainer
from fastslp_kernels.base import layout, philox


class Network(NamedTuple):
    """A row x enters as (x - mean) * scale. Each unit is a row of weights that ends with its bias."""

    mean: Floats  # [p]
    scale: Floats  # [p]
    hidden_weights: Floats  # [hidden, p + 1]
    output_weights: Floats  # [output, hidden + 1], or [output, p + 1] without hidden units.
    codes: Floats  # [class, output]
    iteration: int  # Whose weights these are.


def fit_network(X: Floats, y: Integers, hidden: int, options: Training, seed: int) -> Network:
    """X [n, p] is finite, and y [n] holds every number from 0 to K - 1. Stopping is cross-validated within the rows."""
    counts, p = tuple(np.bincount(y).tolist()), X.shape[1]
    trainer = Trainer(options, p, checked_hidden(hidden), len(counts))
    require_memory(8 * trainer.working_floats(len(X)), "This network", "use fewer hidden units or rows")
    shape, chance = trainer.shape, layout.empty(1, layout.padded(len(y), philox.BATCH))
    philox.uniforms(stream_key(seed, "network folds", counts), 0, 0, chance)
    order = np.lexsort((chance[0, : len(y)], y))
    part = Part.balanced(layout.pad(X), order, y[order].astype(np.int64))
    start = shape.start(stream_key(seed, f"network {shape.hidden}", counts), 0, 0)
    run = trainer.unstopped(start, part) if options.stop == "last" else trainer.nested(start, part)
    stop = STOPS.index(options.stop)
    first, second = np.split(run.kept[stop, : shape.weights].copy(), [shape.hidden * (p + 1)])
    layers = first.reshape(shape.hidden, p + 1), second.reshape(shape.outputs, -1)
    return Network(*run.scaling, *layers, trainer.codes, int(run.kept_at[stop]))


def code_distances(fitted: Network, X: Floats) -> Floats:
    """The squared error of each row's outputs against each class's code, [row, class], for finite X [row, p]."""
    # The kernels check no bounds, and the arrays may come from a file.
    p, hidden, outputs = X.shape[1], len(fitted.hidden_weights), fitted.codes.shape[1]
    shapes = [(p,), (p,), (hidden, p + 1), (outputs, (hidden or p) + 1)]
    if [array.shape for array in fitted[:4]] != shapes:
        raise InputError(
            f"The network's arrays do not fit each other and {p} features; give the features it was fitted to."
        )
    weights = np.append(fitted.hidden_weights, fitted.output_weights).astype(np.float64)
    scaling = Scaling(np.array(fitted.mean, np.float64), np.array(fitted.scale, np.float64))
    inputs = scaling.tiles(np.array(X, np.float64, order="C"), np.arange(len(X)))
    codes = np.array(fitted.codes, np.float64, order="C")
    return respond(Shape(p, hidden, outputs), weights, codes, inputs, len(X))[0].T
