"""The decorators of all compiled code, and its cache."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit, types
from numba.core import caching, codegen, config

Function = TypeVar("Function", bound=Callable[..., Any])

# Fused multiply-adds only: NaN keeps its meaning, and sums keep the order in which they are written. Compiled code
# cannot allocate, so passing it arrays costs nothing.
_OPTIONS = {"fastmath": {"contract"}, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
MANY_REGISTERS = "+avx512f" in _FEATURES  # Room for 32 vectors. AVX2 has room for 8.
_SOURCES = sorted(Path(__file__).parents[1].rglob("*.py"))
_SOURCE_HASH = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:16]


class _Files(caching.CompileResultCacheImpl):  # type: ignore[misc]
    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        # Numba looks at the kernel's own file only, and would miss a change in one that it calls.
        return f"{super().get_filename_base(fullname, abiflags)}.{_SOURCE_HASH}"


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Files

    def load_overload(self, signature: object, context: object) -> object:
        # Numba's own method first loads its whole compiler, which takes a third of a second that a cached run can save.
        with contextlib.suppress(OSError):
            return self._load_overload(signature, context)
        return None

    def save_overload(self, signature: object, compiled: object) -> None:
        from filelock import FileLock

        # Without the lock, processes on two kinds of CPU can give their code the same file name.
        with contextlib.suppress(OSError), FileLock(Path(self.cache_path) / "numba.lock", timeout=10):
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """A function called from Python: compiled on first use, cached, and run without the GIL."""
    compiled = njit(nogil=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # No writable folder: compile in every process.
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def _internal(function: Function, inline: bool) -> Function:
    compiled = njit(no_cpython_wrapper=True, forceinline=inline, **_OPTIONS)(function)
    # Numba would compile the function again for each constant that it is called with.
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda given, keywords: resolve(tuple(map(types.unliteral, given)), keywords)
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """A function called only from compiled code."""
    return _internal(function, inline=False)


def inlined(function: Function) -> Function:
    """A helper that is always copied into its caller: any that takes or returns a vector."""
    return _internal(function, inline=True)
