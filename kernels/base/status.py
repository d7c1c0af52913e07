"""What became of a replicate. Archives store these numbers, so they never change."""

PENDING = 0
DONE = 1
TOO_FEW_ROWS = 2
SINGULAR = 3
ZERO_WEIGHTS = 4
INSEPARABLE = 5
DIVERGED = 6
MARGIN_NOT_REACHED = 7
SAMPLER_FAILED = 8
NOT_CONVERGED = 9
ESTIMATOR_FAILED = 10
TOO_FEW_GROUPS = 11
