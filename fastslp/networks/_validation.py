"""The cross-validation of one network on one learning set, under every stopping rule at once."""

from typing import NamedTuple

import numpy as np

from fastslp._core.arrays import Floats
from fastslp._core.stopping import check_stop
from fastslp.networks._options import STOPS
from fastslp.networks._rows import Part
from fastslp.networks._shape import respond
from fastslp.networks._training import Run, Trainer


class Validation(NamedTuple):
    squares: Floats  # [stop, row]: each row's squared error when it was held out.
    mistakes: Floats  # [stop, row]
    means: dict[str, Floats]  # [stop]: means over the folds' networks.
    first_run: Run


def cross_validate(
    trainer: Trainer, whole: Part, fresh: Part | None, folds: int, nested: bool, key: int, replicate: int
) -> Validation:
    """`whole` is all the rows of a set, and `fresh` are new rows from its source, if it has any."""
    squares, mistakes = np.empty((2, len(STOPS), len(whole.rows)))
    sums: dict[str, Floats] = {}
    for fold in range(folds):
        training, held = whole.split(folds, fold)
        start = trainer.shape.start(key, replicate, fold)
        if nested:
            run = trainer.nested(start, training)
        else:
            run = trainer.validated(start, training, held._replace(shares=held.shares / held.shares.sum()))
        if fold == 0:
            first_run = run
        squares[:, held.chosen], mistakes[:, held.chosen] = _losses(trainer, run, held)
        values = {"kept_iteration": run.kept_at.astype(np.float64)}
        for name, part in (("training", training), ("true", fresh)):
            if part is not None:
                means = (_losses(trainer, run, part) * part.shares).sum(axis=-1)
                values[f"{name}_mse"], values[f"{name}_error"] = means
        sums = {name: sums.get(name, 0.0) + value for name, value in values.items()}
    return Validation(squares, mistakes, {name: value / folds for name, value in sums.items()}, first_run)


def _losses(trainer: Trainer, run: Run, part: Part) -> Floats:
    """Squared errors and mistakes, [2, stop, row]."""
    rows = len(part.chosen)
    inputs, losses = run.scaling.tiles(part.rows, part.chosen), np.empty((2, len(STOPS), rows))
    for stop, weights in enumerate(run.kept):
        check_stop()
        distances, nearest = respond(trainer.shape, weights, trainer.codes, inputs, rows)
        losses[0, stop], losses[1, stop] = distances[part.labels, np.arange(rows)], nearest != part.labels
    return losses


def final_prediction_error(mse: Floats, weights: int, rows: int) -> Floats:
    """Chilingaryan and Vardanyan's equation 5."""
    return mse * (1 + 2 * weights / rows)
