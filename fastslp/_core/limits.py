"""Refusing what cannot fit, before it starts."""

import contextlib
import functools
import shutil
from collections.abc import Iterator
from pathlib import Path

import psutil

from fastslp._core.errors import InputError

USABLE_SHARE = 0.8


def require_memory(needed: float, what: str, remedy: str) -> None:
    usable = USABLE_SHARE * total_memory()
    if needed > usable:
        raise InputError(
            f"{what} would need about {_amount(needed)} of memory, and this machine can spare {_amount(usable)}; "
            f"{remedy}."
        )


def require_disk(needed: float, path: Path) -> None:
    try:
        usage = shutil.disk_usage(path.parent)
    except OSError:  # Some network file systems refuse to tell their sizes, and some give zeros.
        return
    if usage.total and needed > usage.free:
        raise InputError(
            f"Cannot write {path}: it would need about {_amount(needed)}, and the disk has {_amount(usage.free)} free; "
            "make room there, or choose another place."
        )


@functools.cache
def total_memory() -> int:
    """The machine's, or less inside a container or a batch job."""
    return min([int(psutil.virtual_memory().total), *cgroup_limits(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))])


def cgroup_limits(membership: Path, mount: Path) -> Iterator[int]:
    """Of this process's control group and those above it, in version 2 or 1."""
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, name = line.split(":", 2)
        if controllers in ("", "memory"):
            group, file = Path(name.lstrip("/")), "memory.limit_in_bytes" if controllers else "memory.max"
            for folder in (group, *group.parents):
                with contextlib.suppress(OSError, ValueError):  # Not mounted, or "max".
                    yield int((mount / controllers / folder / file).read_text())


def _amount(size: float) -> str:
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:,.1f} MiB"
