"""Seeds, and the keys of the random streams."""

import hashlib
import secrets
import sys

from fastslp._core.errors import whole_number
from fastslp._core.sizes import Counts

# Raised whenever a seed comes to give other draws, so that old replicates are never mixed with new ones.
STREAMS_VERSION = 1


def resolve_seed(seed: int | None) -> int:
    return secrets.randbits(48) if seed is None else whole_number("The seed", seed, 0, 2**128 - 1)


def announce_seed(seed: int) -> None:
    print(f"The seed is {seed}.", file=sys.stderr)


def stream_key(seed: int, purpose: str, counts: Counts) -> int:
    digest = hashlib.blake2b(f"{seed} {purpose} {'+'.join(map(str, counts))}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)
