"""Refusing what cannot fit, before it starts."""

import psutil

from fastslp._errors import InputError

USABLE_SHARE = 0.8


def require_memory(needed: float, what: str, remedy: str) -> None:
    usable = USABLE_SHARE * psutil.virtual_memory().total
    if needed > usable:
        raise InputError(
            f"{what} would need about {needed / 2**30:,.1f} GiB of memory, and this machine can spare "
            f"{usable / 2**30:,.1f} GiB; {remedy}."
        )
