"""How close two errors must be to tie. It stands alone so that the command line can read it without NumPy."""

from fastslp._core.errors import real_number

TOLERANCE = 0.005


def checked_tolerance(tolerance: float) -> float:
    return real_number("The tolerance", tolerance, 0, 1)
