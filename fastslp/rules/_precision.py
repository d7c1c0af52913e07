"""Training in single precision. Draws, steps and scoring stay double, so the learning sets are the same."""

from typing import Literal

from fastslp._core.arrays import Floats
from fastslp._core.errors import InputError
from fastslp_kernels.base import layout

Precision = Literal["double", "single"]

_RANGE = 1e-8, 1e8  # Products of a few such values stay normal numbers.


def stored_in(precision: Precision, values: Floats) -> Floats:
    return layout.single(values) if precision == "single" else values


def check_units(precision: Precision, rows: Floats) -> None:
    """Of the sets [replicate, ...], as training meets them."""
    if precision == "single":
        flat = rows.reshape(len(rows), -1)
        for size in (size for size in map(max, flat.max(axis=1), -flat.min(axis=1)) if size > 0):
            if not _RANGE[0] <= size <= _RANGE[1]:
                raise InputError(
                    f"The largest value in a learning set is {size:.0e}, and precision=single needs it between "
                    f"{_RANGE[0]:.0e} and {_RANGE[1]:.0e}; add transform=zscore, or use precision=double."
                )
