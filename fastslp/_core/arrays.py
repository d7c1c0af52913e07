"""Array types, and the check that every array from a user passes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastslp._core.errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Array = NDArray[Any]

# Fourth powers of the values, which the Ledoit-Wolf shrinkage needs, must not overflow.
LARGEST_VALUE = 1e70


def finite_array(name: str, values: ArrayLike) -> Floats:
    """A float64 copy of `values`, all of them real and finite."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        array = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of real numbers ({error}).") from None
    if hasattr(values, "mask") and isinstance(values, np.ma.MaskedArray):
        array[np.ma.getmaskarray(values)] = np.nan
    usable = np.abs(array) <= LARGEST_VALUE
    if not usable.all():
        place = tuple(int(i) for i in np.argwhere(~usable)[0])
        remedy = "rescale it" if np.isfinite(array[place]) else "remove or replace it"
        raise InputError(f"{name} holds {array[place]} at index {list(place)}; {remedy}.")
    return array
