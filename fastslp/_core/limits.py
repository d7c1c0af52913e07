"""What the machine has to spare, and refusing what cannot fit before it starts."""

import contextlib
import functools
import math
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import psutil

from fastslp._core.errors import InputError

USABLE_SHARE = 0.8
_CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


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
    return min([int(psutil.virtual_memory().total), *cgroup_limits(*_CGROUPS)])


def available_cores() -> int:
    """Those that this process may run on, or fewer under a container's or a batch job's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *_quotas(*_CGROUPS)])


def _control_groups(membership: Path, mount: Path, controller: str) -> Iterator[tuple[Path, int]]:
    """The folders of this process's group and those above it, and their version."""
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            for folder in (group, *group.parents):
                yield (mount / controller / folder, 1) if controllers else (mount / folder, 2)


def cgroup_limits(membership: Path, mount: Path) -> Iterator[int]:
    for folder, version in _control_groups(membership, mount, "memory"):
        with contextlib.suppress(OSError, ValueError):  # Not mounted, or "max".
            yield int((folder / ("memory.max" if version == 2 else "memory.limit_in_bytes")).read_text())


@functools.cache
def _quotas(membership: Path, mount: Path) -> list[int]:
    cores = []
    for folder, version in _control_groups(membership, mount, "cpu"):
        files = ["cpu.max"] if version == 2 else ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        with contextlib.suppress(OSError, ValueError):
            quota, period = (int(word) for file in files for word in (folder / file).read_text().split())
            if quota > 0:
                cores.append(math.ceil(quota / period))
    return cores


def _amount(size: float) -> str:
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:,.1f} MiB"
