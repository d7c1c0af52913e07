"""A block's replicates in slices, each short enough for one call of a kernel."""

from collections.abc import Iterator

from fastslp._sets import Sets
from fastslp._stopping import WORK_PER_CALL, check_stop


def slices(sets: Sets, work: int) -> Iterator[slice]:
    """`work` is roughly the multiply-adds that one replicate takes."""
    length = max(1, WORK_PER_CALL // work)
    for start in range(0, len(sets), length):
        check_stop()
        yield slice(start, start + length)
