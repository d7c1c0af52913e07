"""A noisy rule's figure, drawn towards that of a steadier rule on the same pilot.

Two rules' true figures differ less than their cross-validated ones do. So a part of the gap is taken for noise: less of
it as the pilot grows, and next to none of a gap that is too wide for noise.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from fastslp._core.arrays import Floats
from fastslp.planning._forecast import Forecast

# Before the pilot, two rules' errors are thought to differ as much as the noise of so many test rows,
_PRIOR_ROWS = 50
# and the limits' scores of Fisher's rule and rda, which Gaussian classes would make equal, by so much.
_PRIOR_GAP = 0.1


def pooled_error(own: Floats, theirs: Floats, tested: float) -> Floats:
    """From draws of two rules' errors on the same splits of `tested` rows."""
    middle = (np.mean(own + theirs) / 2 * tested + 0.5) / (tested + 1)
    variance = middle * (1 - middle)
    return own + (theirs - own) * _noise_share(float(np.mean(own - theirs)), variance / tested, variance / _PRIOR_ROWS)


def pooled_limit(own: Forecast, theirs: Forecast) -> Forecast:
    """Of two rules with one limit. The variance of the gap is the difference of theirs, as the second is efficient."""
    endless = own.family.terms(np.inf)
    ours, others = endless.score(own.signal), np.sort(theirs.family.terms(np.inf).score(theirs.signal))
    # Quantiles, as the scores have long tails.
    (low, middle, high), (least, centre, most) = np.quantile([ours, others], [0.1, 0.5, 0.9], axis=1).T
    noise = max((high - low) ** 2 - (most - least) ** 2, 0) / (2 * ndtri(0.9)) ** 2
    # Only a gap in Fisher's favour counts against pooling: what rda has shown, Fisher's rule will reach too.
    share = _noise_share(max(middle - centre, 0), noise, _PRIOR_GAP**2)
    return replace(own, signal=endless.signal(ours + share * (others[ours.argsort().argsort()] - ours)))


def _noise_share(gap: float, noise: float, prior: float) -> float:
    """From the variances of the noise and of the true gap. The second grows with the gap seen, as under a t prior."""
    return noise / (noise + prior + gap**2 / 2)
