"""Class labels as numbers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastslp._core.arrays import Integers
from fastslp._core.errors import InputError

MOST_CLASSES = 100


def encode_labels(y: ArrayLike, rows: int) -> tuple[tuple[Any, ...], Integers]:
    """The sorted labels, and each row's position among them."""
    labels = np.asarray(y)
    if labels.shape != (rows,):
        raise InputError(f"y has shape {labels.shape}; give one label for each of the {rows} rows.")
    try:
        classes, codes = np.unique(labels, return_inverse=True)
        # In a list of words, NumPy spells out NaN and NaT.
        given = np.asarray(y, dtype=object) if labels.dtype.kind in "US" and labels is not y else classes
        complete = not np.ma.is_masked(y) and all(label is not None and label == label for label in given.tolist())
    except TypeError:
        complete = False
    if not complete:
        raise InputError("y has missing labels, or mixes text with numbers; give every row a label of one type.")
    if len(classes) < 2:
        raise InputError(f"There is only one class, {classes.tolist()[0]!r}; give rows of at least two.")
    if len(classes) > MOST_CLASSES:
        raise InputError(f"There are {len(classes)} classes, past the limit of {MOST_CLASSES}; check the label column.")
    return tuple(classes.tolist()), codes.astype(np.int64)
