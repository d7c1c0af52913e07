"""Votes among pairs of classes."""

from ..base.compiling import kernel
from ..base.layout import LANES, Floats
from ..base.vector import load, splat, store, where
from ..linalg.algebra import add_product, length


@kernel
def distances_from_planes(weights: Floats, bias: Floats, columns: Floats, out: Floats) -> None:
    """Of the rows columns[replicate or 1].T from the hyperplanes weights[replicate, version]."""
    for r in range(len(weights)):
        for v in range(weights.shape[1]):
            for i in range(0, out.shape[2], LANES):
                store(out, r, v, i, bias[r, v])
        add_product(weights[r], columns[r % len(columns)], out[r], False)
        for v in range(weights.shape[1]):
            inverse = 1 / length(weights[r, v])
            for i in range(0, out.shape[2], LANES):
                store(out, r, v, i, load(out, r, v, i) * inverse)


@kernel
def tally(distances: Floats, sums: Floats, out: Floats) -> None:
    """From distances[pair, fit, row] to out[fit, class, row]: wins, and up to a third for the summed distances."""
    classes = out.shape[1]
    for f in range(len(out)):
        for i in range(0, out.shape[2], LANES):
            for k in range(classes):
                store(out, f, k, i, 0.0)
                store(sums, k, 0, 0.0)
            whole, pair = splat(0.0), 0
            for a in range(classes):
                for b in range(a + 1, classes):
                    distance = load(distances, pair, f, i)
                    won = where(distance > 0.0, 1.0, 0.0)
                    store(out, f, a, i, load(out, f, a, i) + (1.0 - won))
                    store(out, f, b, i, load(out, f, b, i) + won)
                    store(sums, a, 0, load(sums, a, 0) - distance)
                    store(sums, b, 0, load(sums, b, 0) + distance)
                    whole, pair = whole + abs(distance), pair + 1
            share = 1.0 / (where(whole > 0.0, whole, 1.0) * 3.0)
            for k in range(classes):
                store(out, f, k, i, load(out, f, k, i) + load(sums, k, 0) * share)
