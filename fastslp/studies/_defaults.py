"""The rules and sizes of a study that names none."""

import numpy as np

from fastslp._core.errors import InputError
from fastslp.sources._dataset import Dataset
from fastslp.sources._source import Source

LARGEST_DEFAULT_SIZE = 200


def default_rules(source: Source) -> list[str]:
    if isinstance(source, Dataset):
        # A table's features come in any units, which the first and third rules would otherwise take at face value.
        return ["euclidean:transform=zscore", "pseudo-fisher", "rda:transform=zscore", "perceptron-cv"]
    return ["euclidean", "pseudo-fisher", "rda", "perceptron"]


def default_perceptron(source: Source) -> str:
    return "perceptron:transform=zscore" if isinstance(source, Dataset) else "perceptron"


def default_sizes(source: Source) -> list[int]:
    """Evenly spaced in the logarithm, and dense around the peak of the error where two classes hold p + 2 rows."""
    largest = LARGEST_DEFAULT_SIZE
    if isinstance(source, Dataset):
        rows = int(source._class_sizes.min())
        if rows < 3:
            label = source.classes[source._class_sizes.argmin()]
            raise InputError(
                f"Class {label!r} has only {rows} of the 3 rows that a curve needs; drop it with --classes."
            )
        largest = min(largest, max(2, 4 * rows // 5))  # A fifth of the smallest class is left to test on.
    peak = (source.p + 2) / 2
    dense = [round(peak * factor) for factor in (0.7, 0.85, 1, 1.2, 1.5) if 3 <= peak * factor < largest]
    spaced = np.geomspace(min(3, largest), largest, 8).round().astype(int).tolist()
    apart = [size for size in spaced[:-1] if all(abs(size - other) > 0.12 * size for other in dense)]
    return sorted({*apart, *dense, largest})
