"""The decorators of all compiled code, how it is linked, and its cache."""

import contextlib
import hashlib
import operator
import pickle
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, NoReturn, TypeVar, cast

from llvmlite.binding import Linkage
from numba import njit, types
from numba.core import caching, codegen, compiler, config
from numba.extending import intrinsic

from .. import CompilerOff

Function = TypeVar("Function", bound=Callable[..., Any])

# Fused multiply-adds only: NaN keeps its meaning, and sums keep the order in which they are written. Compiled code
# cannot allocate, so passing it arrays costs nothing.
_OPTIONS = {"fastmath": {"contract"}, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
MANY_REGISTERS = "+avx512f" in _FEATURES  # Room for 32 vectors. AVX2 has room for 8.
_SOURCES = sorted(Path(__file__).parents[1].rglob("*.py"))
_SOURCE_HASH = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:16]


def _functions(library: Any, linkage: Linkage) -> set[str]:
    return {function.name for function in library.get_defined_functions() if function.linkage == linkage}


def _callees(library: Any) -> set[Any]:
    direct = set(library._linking_libraries)
    return direct.union(*map(_callees, direct))


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Optimised once. Numba's two earlier rounds serve its reference counts, which kernels do not keep."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes = self._codegen._pass_builder()
        passes.getModulePassManager().run(self._final_module, passes)


class _KernelLibrary(_Library):
    """Holds all the code that its kernel runs.

    Numba gives each caller a copy of a helper and optimises it again, which can change the product that a sum is fused
    with. All callers then run whichever copy the process loaded first. Here the copies give way to the helper as it was
    first optimised, and no other kernel sees it.
    """

    def _finalize_final_module(self) -> None:
        own = _functions(self, Linkage.external)
        originals = {name: callee for callee in _callees(self) for name in _functions(callee, Linkage.external)}
        while copies := _functions(self, Linkage.linkonce_odr) & originals.keys():
            self._final_module.link_in(originals[min(copies)]._final_module, preserve=True)
        for function in self.get_defined_functions():
            if function.name not in own:
                function.linkage = Linkage.internal
        super()._finalize_final_module()


class _HelperLibrary(_Library):
    """Makes no machine code, since each kernel makes its own."""

    _final_module: Any

    def _finalize_final_module(self) -> None:
        whole, self._final_module = self._final_module, self._final_module.clone()
        for function in self.get_defined_functions():
            function.linkage = Linkage.available_externally
        super()._finalize_final_module()
        self._final_module = whole


def _chooser(is_better: Callable[[Any, Any], bool]) -> object:
    def choose(typing: Any, a: types.Type, b: types.Type) -> object:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            compare = context.get_function(is_better, types.boolean(*signature.args))
            return builder.select(compare(builder, values[::-1]), *values[::-1])

        kind = typing.unify_types(types.unliteral(a), types.unliteral(b))
        return kind(kind, kind), emit

    return intrinsic(choose)


# Of two numbers. Numba's own are each compiled as a whole function, several times, for a tenth of a first run.
_BUILT_IN = {"min": _chooser(operator.lt), "max": _chooser(operator.gt)}


class _Compiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> object:
        kind = _HelperLibrary if self.state.flags.no_cpython_wrapper else _KernelLibrary
        self.state.library = kind(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        own = FunctionType(function.__code__, _BUILT_IN | function.__globals__, closure=function.__closure__)
        return super().compile_extra(own)


class _Files(caching.IndexDataCacheFile):  # type: ignore[misc]
    """A file for each signature and CPU, with a checksum. There is no index to share, so processes need no lock."""

    def _path(self, key: object) -> Path:
        # Numba looks at the kernel's own file only, and would miss a change in one that it calls.
        identity = repr((key, _SOURCE_HASH, self._source_stamp, self._version))
        return Path(self._index_path).with_suffix(f".{hashlib.sha256(identity.encode()).hexdigest()[:20]}.nbc")

    def load(self, key: object) -> object:
        stored = self._path(key).read_bytes()
        checksum, content = stored[:32], stored[32:]
        return pickle.loads(content) if hashlib.sha256(content).digest() == checksum else None

    def save(self, key: object, compiled: object) -> None:
        content = self._dump(compiled)
        with self._open_for_write(self._path(key)) as file:
            file.write(hashlib.sha256(content).digest() + content)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _Files(self.cache_path, self._impl.filename_base, self._impl.locator.get_source_stamp())

    def load_overload(self, signature: object, context: object) -> object:
        # Numba's own method first loads its whole compiler, which takes a third of a second that a cached run can save.
        with contextlib.suppress(OSError):
            return self._load_overload(signature, context)
        return None

    def save_overload(self, signature: object, compiled: object) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, compiled)


def _refuse(*_: object) -> NoReturn:
    raise CompilerOff("NUMBA_DISABLE_JIT is set, but fastslp's vector code runs only when compiled; unset it.")


def kernel(function: Function) -> Function:
    """A function called from Python: compiled on first use, cached, and run without the GIL."""
    if config.DISABLE_JIT:
        return cast(Function, _refuse)
    compiled = njit(nogil=True, pipeline_class=_Compiler, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # No writable folder: compile in every process.
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def _internal(function: Function, inline: bool) -> Function:
    if config.DISABLE_JIT:
        return function
    compiled = njit(no_cpython_wrapper=True, forceinline=inline, pipeline_class=_Compiler, **_OPTIONS)(function)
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
