"""The area under the ROC curve: the chance that a positive row outscores a negative one. A tie counts a half."""

import numpy as np

from fastslp._core.arrays import Floats
from fastslp._core.parts import Law, Measure, Scored


def won_pairs(scores: Floats, negatives: Floats, positives: Floats) -> Floats:
    """The summed weight of the pairs that are in order, along the last axis. A row has a weight in one class."""
    order = np.argsort(scores, axis=-1, kind="stable")
    scores, negatives, positives = (
        np.take_along_axis(np.broadcast_to(one, order.shape), order, -1) for one in (scores, negatives, positives)
    )
    through = np.cumsum(negatives, axis=-1)
    rises = np.ones((*order.shape[:-1], order.shape[-1] + 1), bool)
    rises[..., 1:-1] = scores[..., 1:] > scores[..., :-1]
    # The negatives' weight before each run of equal scores, and at its end.
    before = np.maximum.accumulate(np.where(rises[..., :-1], through - negatives, 0), axis=-1)
    after = np.minimum.accumulate(np.where(rises[..., 1:], through, np.inf)[..., ::-1], axis=-1)[..., ::-1]
    return np.asarray(np.ascontiguousarray(positives * (before + after)).sum(axis=-1) / 2)


def _on_rows(scored: Scored) -> Floats:
    negatives, positives = (scored.tests.weights[:, None] * (scored.tests.labels == k) for k in (0, 1))
    pairs = negatives.sum(axis=-1) * positives.sum(axis=-1)
    return np.asarray(won_pairs(scored.scores[:, :, 0], negatives, positives) / pairs)


def _formula(law: Law) -> Floats | None:
    from scipy.special import ndtr

    if law.normal is None:
        return law.auc() if law.auc else None
    means, deviations = law.normal()
    gap = means[..., 1] - means[..., 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(ndtr(np.where(gap == 0, 0, gap / np.hypot(deviations[..., 0], deviations[..., 1]))))


AUC = Measure("auc", "AUC", _on_rows, _formula)
