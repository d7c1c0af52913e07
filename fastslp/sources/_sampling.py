"""A Gaussian model as studies use it: drawing from it, and scoring on it by formula."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from fastslp._core.arrays import SMALLEST_SPREAD, Floats
from fastslp._core.errors import InputError
from fastslp._core.parts import Fit, Law, Setting, Source
from fastslp._core.quadric import Quadric
from fastslp._core.sets import Sets, Undrawn, labels_of
from fastslp._core.sizes import Counts, Size
from fastslp._core.streams import stream_key
from fastslp.sources._covariance import Blocks, Covariance
from fastslp.sources._quadratic import quadratic_law
from fastslp.sources._source import FreshRows
from fastslp_kernels.base import layout, philox
from fastslp_kernels.data import drawing, scoring

if TYPE_CHECKING:
    from fastslp.sources._gaussian import Gaussian


class Contamination(NamedTuple):
    swap: float = 0.0
    outliers: float = 0.0
    scale: float = 10.0


def _room_for(count: int, n: int, width: int) -> tuple[Floats, Floats]:
    """What the drawing kernels take, and the rows in it."""
    flat: Floats = layout.empty(count * n * width + drawing.spare_room(n, width))
    return flat, flat[: count * n * width].reshape(count, n, width)


class Sampler:
    def __init__(self, means: Floats, covariances: list[Covariance], contamination: Contamination):
        self.p, self.means, self.contamination = means.shape[1], layout.pad(means), contamination
        self.blocks = covariances[0] if isinstance(covariances[0], Blocks) else None
        self.is_diagonal = all(one.root.ndim == 1 for one in covariances)  # But for any blocks.
        roots = [np.diag(one.root) if one.is_diagonal and not self.is_diagonal else one.root for one in covariances]
        self.roots = layout.pad(np.stack(roots))
        self.transposed_roots = [layout.pad(root.T) for root in roots]
        self.scales = layout.pad(np.broadcast_to(np.stack(roots) if self.is_diagonal else 1.0, means.shape))

    def draw(self, counts: Counts, seed: int, first: int, count: int, purpose: str = "rows") -> Floats:
        """[replicate, n, padded p]. Only learning sets, whose purpose is "rows", are contaminated."""
        origins = labels_of(counts)[None]
        n, width = origins.size, self.means.shape[1]
        swap, outliers, scale = self.contamination if purpose == "rows" else Contamination()
        if swap or outliers:
            chance = layout.empty(count, layout.padded(2 * n, philox.BATCH))
            philox.uniforms(stream_key(seed, "contamination", counts), first, 0, chance)
            # Below `swap` the chance is uniform again, and picks the other class.
            other = 1 + (chance[:, :n] / (swap or 1) * (len(counts) - 1)).astype(np.int64)
            origins = (origins + np.where(chance[:, :n] < swap, other, 0)) % len(counts)

        flat, rows = _room_for(count, n, width)
        means = self.means if self.is_diagonal and not self.blocks else layout.zeros(*self.means.shape)
        key = stream_key(seed, purpose, counts)
        drawing.draw_diagonal(key, first, count, origins, means, self.scales, self.p, flat)
        if outliers:
            far = chance[:, n : 2 * n] < outliers
            rows[far] = means[origins[far]] + scale * (rows[far] - means[origins[far]])
        if self.blocks:
            self.blocks.times_root(rows, self.p)
            for k, mean in enumerate(self.means):
                np.add(rows, mean, out=rows, where=(origins == k)[..., None])
        elif not self.is_diagonal:
            drawing.correlate(origins, self.means, self.roots, layout.empty(drawing.RUN, width), rows)
        return rows

    def undrawn(self, counts: Counts, seed: int, first: int, count: int) -> Undrawn:
        """Of a clean model without blocks."""
        origin, width = labels_of(counts), self.means.shape[1]
        (flat, room), work = _room_for(1, origin.size, width), layout.empty(drawing.RUN, width)
        offsets, roots = (self.means, np.empty((0, 0, 0))) if self.is_diagonal else (0 * self.scales, self.roots)
        drawn = stream_key(seed, "rows", counts), first, origin, offsets, self.scales, self.p, flat
        recipe = drawing.Recipe(*drawn, self.means, roots, work)
        return Undrawn(room, recipe, lambda: self.draw(counts, seed, first, count))

    def law(self, weights: Floats, bias: Floats, pair: list[int]) -> Law:
        """Of hyperplanes [replicate, version, 1, padded p] between two classes. Their scores are normal."""
        flat, shape = weights.reshape(bias.size, -1), (*bias.shape[:2], 2)
        roots = [self.transposed_roots[k] for k in (pair if len(self.roots) > 1 else [0])]
        spreads, work = np.empty((len(roots), bias.size)), layout.empty(scoring.GROUP, flat.shape[1])
        spread = scoring.diagonal_spreads if self.is_diagonal else scoring.correlated_spreads
        for root, out in zip(roots, spreads, strict=True):
            spread(self.blocks.times_root(flat.copy(), self.p) if self.blocks else flat, root, work, out)
        errors, means = layout.empty(2, layout.padded(bias.size)), self.means[pair]
        scoring.gaussian_errors(flat, bias.ravel(), means, spreads, errors)

        def normal() -> tuple[Floats, Floats]:
            centres = (flat[:, None] * means).sum(axis=2) + bias.reshape(-1, 1)
            return centres.reshape(shape), np.broadcast_to(spreads.T, centres.shape).reshape(shape)

        return Law(errors[:, : bias.size].T.reshape(shape), normal)


class GaussianSource(Source):
    given: "Gaussian"
    has_own_units = False

    def __init__(self, given: "Gaussian"):
        self.given, self.name, self.p, self.classes = given, given.name, given.p, given.classes
        self.is_contaminated = given._is_contaminated

    @property
    def can_draw_late(self) -> bool:  # type: ignore[override]
        return len(self.classes) == 2 and not self.is_contaminated and not self.sampler.blocks

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "sampler"}

    @cached_property
    def sampler(self) -> Sampler:
        return Sampler(self.given.means, self.given._covariances, self.given._contamination)

    @property
    def spectrum(self) -> tuple[Floats, Floats] | None:
        """The eigenvalues of a covariance common to two classes, and the means' difference in its eigenbasis."""
        return self.given._spectrum

    @property
    def spheres(self) -> tuple[Floats, float] | None:
        """The means and the standard deviation, if these are two clean classes with one variance in every direction."""
        if len(self.classes) > 2 or len(self.given._covariances) > 1 or self.is_contaminated:
            return None
        deviation = self.given._covariances[0].common_deviation
        return None if deviation is None else (self.given.means, deviation)

    @property
    def bayes_error(self) -> float:  # type: ignore[override]
        return self.given.bayes_error

    def counts(self, size: Size) -> Counts:
        for one in self.given._covariances:
            variances = one.variances
            if (tiny := variances[(variances > 0) & (variances < SMALLEST_SPREAD**2)]).size:
                raise InputError(
                    f"{self.name} has a variance of {tiny[0]:.0e}, and below {SMALLEST_SPREAD**2:g} the fits would "
                    "lose it; rescale the model, or make it 0."
                )
        return super().counts(size)

    def setting(self, sizes: Sequence[Counts] = ()) -> Setting:
        return super().setting(sizes)._replace(gaussian=True, spherical=self.spheres is not None)

    def draw(self, counts: Counts, seed: int, first: int, count: int) -> Sets:
        return self._sets(self.sampler.draw(counts, seed, first, count), counts, seed, first)

    def draw_late(self, counts: Counts, seed: int, first: int, count: int) -> Sets:
        undrawn = self.sampler.undrawn(counts, seed, first, count)
        return self._sets(np.broadcast_to(np.nan, (count, *undrawn.room.shape[1:])), counts, seed, first, undrawn)

    def _sets(self, rows: Floats, counts: Counts, seed: int, first: int, undrawn: Undrawn | None = None) -> Sets:
        truth, delta = Analytic(tuple(range(len(counts))), self, seed, first), self.given.delta
        known: dict[str, Any] = {"delta": delta if delta < math.inf else None, "spheres": self.spheres}
        return Sets(rows, self.p, counts, seed, first, truth=truth, undrawn=undrawn, **known)

    def fresh(self, counts: Counts, seed: int, first: int, count: int) -> Floats:
        return self.sampler.draw(counts, seed, first, count, "test")

    def quadratic_law(self, quadric: Quadric, pair: list[int]) -> Law | None:
        each = self.given._covariances
        return quadratic_law(quadric, self.sampler.means[pair], [each[k] for k in pair] if each[1:] else each)

    def places_on_line(self) -> Floats | None:
        model = self.given
        if math.isnan(model.bayes_error):
            return None
        if len(model.means) == 2:
            distance, along = model.delta, np.arange(2.0)
        else:
            column = model.means[:, np.ptp(model.means, axis=0).argmax()]
            distance = type(model)(model.means[[column.argmin(), column.argmax()]], model._covariances[0].values).delta
            along = (column - column.min()) / (np.ptp(column) or 1)
        return along * distance if math.isfinite(distance) else None

    def options(self) -> dict[str, Any]:
        return (self.given._recipe or {}) | (self.given._contamination._asdict() if self.is_contaminated else {})

    def record(self) -> dict[str, Any]:
        model = self.given
        first, each = model._covariances[0], model._covariances
        if len(each) == 1:
            values = first.values
        else:
            values = np.stack([one.values for one in each])[:, None] if model._has_only_variances else model.covariance
        blocks = {"block": first.block, "rho": first.rho} if isinstance(first, Blocks) else {}
        spoiled = model._contamination._asdict() if self.is_contaminated else {}
        content = hashlib.sha256(repr((model.means.shape, spoiled | blocks)).encode())
        for array in (model.means, values):
            content.update((array + 0.0).astype("<f8").data)  # Adding zero clears the sign of -0.
        about = {"kind": "gaussian", "name": self.name, "hash": content.hexdigest(), "p": self.p}
        known = {name: getattr(model, name) for name in ("delta", "delta_star", "p_star", "bayes_error")}
        return about | {"means": model.means, "covariance": values} | blocks | spoiled | known


@dataclass(frozen=True, eq=False)
class Analytic(FreshRows):
    source: GaussianSource
    is_analytic: ClassVar[bool] = True

    def law(self, fit: Fit) -> Law | None:
        if len(pair := list(self.classes)) > 2:
            return None
        if planes := fit.hyperplanes():
            return self.source.sampler.law(*planes, pair)._replace(is_whole=not fit.chooses_itself)
        return (quadric := fit.quadric()) and self.source.quadratic_law(quadric, pair)
