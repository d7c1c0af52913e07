"""The identity of a user's function or estimator: its code and all that it refers to, but not where it is written."""

import functools
import hashlib
import pickle
import site
import sys
import sysconfig
import types
import uuid
from collections.abc import Iterator, Mapping, Set
from typing import Any

import numpy as np

_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_Objects = dict[int, object]  # By id. Holding them keeps their ids from being used again.
_PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes, range, np.generic, np.dtype, np.ufunc)


def fingerprint(thing: object) -> str:
    return hashlib.sha256("\0".join(words_of(thing)).encode(errors="backslashreplace")).hexdigest()


def words_of(thing: object) -> list[str]:
    """What cannot be looked into gets a word that never recurs, so that it is never taken for unchanged."""
    try:
        return list(_words(thing, {}, {}, ()))
    except (TypeError, ValueError, RuntimeError, pickle.PicklingError):
        return [uuid.uuid4().hex]


def _is_library(name: object) -> bool:
    """Installed code is known by its name. Its version is the environment's, like NumPy's."""
    package, file = str(name).partition(".")[0], getattr(sys.modules.get(str(name)), "__file__", None)
    if package in ("fastslp", "fastslp_kernels", "__main__"):
        return package != "__main__"
    return file.startswith(_LIBRARIES) if file else package in sys.stdlib_module_names


def _words(thing: Any, outer: _Objects, met: _Objects, names: tuple[str, ...]) -> Iterator[str]:
    """`outer` is what this thing lies within, `met` the code so far, and `names` what the code in hand may look up."""
    if isinstance(thing, _PLAIN):
        yield repr(thing)
    elif id(thing) in outer or id(thing) in met:
        yield f"again {list(outer | met).index(id(thing))}"
    elif isinstance(thing, np.ndarray) and thing.dtype != object and thing.dtype.kind != "U":
        yield f"{thing.dtype} {thing.shape} {hashlib.sha256(thing.tobytes()).hexdigest()}"
    elif isinstance(thing, Set):
        yield from ["set", *sorted("\0".join(_words(item, outer, dict(met), names)) for item in thing), "end"]
    else:
        if isinstance(thing, types.FunctionType):
            met[id(thing)], names = thing, tuple(_names(thing.__code__))
        yield type(thing).__name__
        for part in _parts(thing, names):
            yield from _words(part, outer | {id(thing): thing}, met, names)
        yield "end"


def _names(code: types.CodeType) -> list[str]:
    return [*code.co_names, *(n for c in code.co_consts if isinstance(c, types.CodeType) for n in _names(c))]


def _parts(thing: Any, names: tuple[str, ...]) -> list[Any]:
    if isinstance(thing, list | tuple | np.ndarray):
        return list(thing)
    if isinstance(thing, Mapping):
        return list(thing.items())
    if isinstance(thing, types.CodeType):
        return [thing.co_code, thing.co_consts, thing.co_names, thing.co_argcount]
    if isinstance(thing, types.ModuleType):
        used = [] if _is_library(thing.__name__) else [vars(thing).get(name) for name in names]
        return [thing.__name__, *used]
    if isinstance(thing, types.FunctionType):
        cells = [cell.cell_contents for cell in thing.__closure__ or ()]
        if _is_library(thing.__globals__.get("__name__")):
            return [thing.__module__, thing.__qualname__, cells, getattr(thing, "__wrapped__", None)]
        # A module that is imported inside the function is among its names too.
        used = [thing.__globals__.get(name, None if _is_library(name) else sys.modules.get(name)) for name in names]
        return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, cells, used]
    if isinstance(thing, type):
        if _is_library(thing.__module__):
            return [thing.__module__, thing.__qualname__]
        kinds = (types.FunctionType, staticmethod, classmethod, property, functools.cached_property)
        public = {name: value for name, value in vars(thing).items() if not name.startswith(("__", "_abc_"))}
        methods = {name: value for name, value in vars(thing).items() if isinstance(value, kinds)}
        return [thing.__name__, thing.__bases__, public | methods]
    if isinstance(thing, types.MethodType):
        return [thing.__func__, thing.__self__]
    if isinstance(thing, property):
        return [thing.fget]
    if isinstance(thing, functools.cached_property):
        return [thing.func]
    if hasattr(thing, "__wrapped__"):  # Compiled, cached or static.
        return [thing.__wrapped__]
    reduced = thing.__reduce_ex__(4)
    return [reduced] if isinstance(reduced, str) else [list(p) if isinstance(p, Iterator) else p for p in reduced]
