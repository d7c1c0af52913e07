"""Writing a file so that it is either whole and new, or untouched."""

import contextlib
import errno
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from fastslp._core.errors import InputError, warn

PathLike = str | os.PathLike[str]

_OTHER_FORMATS = (".csv", ".tsv", ".txt", ".xlsx", ".json", ".toml", ".png", ".svg", ".pdf")
# What file systems answer to a lock or an fsync that they do not offer. 524 is Linux's own ENOTSUPP.
_NOT_OFFERED = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.EPERM, 524)


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(f".{path.name}.{suffix}")


def _cannot_write(path: Path, error: OSError) -> InputError:
    room = "make room there, or " if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else ""
    return InputError(f"Cannot write {path}: {error.strerror or error}; {room}choose another place.")


def refuse_existing(path: Path, overwrite: bool, holds: str = "something else", caveat: str = "") -> None:
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists and holds {holds}; choose another name, or give --overwrite.{caveat}")


def check_archive_name(destination: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """An HDF5 file must not take the place of an input, or a name that promises another format."""
    path = located(destination)
    if path in map(located, inputs):
        raise InputError(f"--out names the input itself, {path.name}; choose another name, ending in .h5.")
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"--out writes HDF5, not {path.suffix}; end the name in .h5, or use --format or --plot.")


def located(destination: PathLike) -> Path:
    """One name for one file, however it was spelled."""
    if not isinstance(destination, str | os.PathLike) or "\0" in str(destination):
        raise InputError(f"Cannot write to {destination!r}; give a file's name.")
    return Path(os.path.realpath(os.path.expanduser(destination)))


@contextlib.contextmanager
def claim(destination: PathLike) -> Iterator[Path]:
    """The sole right to write a file, after proving that it can be written. The lock ends with the process."""
    path = located(destination)
    with contextlib.ExitStack() as held:
        try:
            _check_place(path)
            held.enter_context(_locked(path))
            with _temporary(path) as file:
                file.write(b"?")
        except OSError as error:
            raise _cannot_write(path, error) from None
        yield path


def _check_place(path: Path) -> None:
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: its folder does not exist; create it, or choose another place.")
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is not a plain file; give a file's name.")
    if path.exists() and not os.access(path, os.W_OK):  # Renaming would pass over the protection.
        raise InputError(f"Cannot write {path}: it is read-only; allow writing, or choose another name.")


@contextlib.contextmanager
def _if_offered() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NOT_OFFERED:
            raise


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    from filelock import lock_descriptor

    name, won = _beside(path, "lock"), None
    with name.open("ab") as file:
        with _if_offered():
            # A run removes its lock file as it ends. Whoever opened that file just before has locked nothing.
            won = lock_descriptor(file.fileno(), blocking=False) and _is_named(file, name)
        if won is False:
            raise InputError(f"Another run is writing {path}; wait for it, or choose another name.")
        try:
            if won:
                _clear_leftovers(path)
            else:
                warn(f"{path.parent} has no file locks; see that no two runs write the same file there.")
            yield
        finally:
            _remove(name)


def _is_named(file: BinaryIO, name: Path) -> bool:
    return name.exists() and os.path.samestat(os.fstat(file.fileno()), name.stat())


def _clear_leftovers(path: Path) -> None:
    """The temporary files of runs that were killed."""
    temporary = re.compile(rf"\.{re.escape(path.name)}(\.[0-9a-f]{{8}})?\.tmp")
    with contextlib.suppress(OSError):  # A folder may allow writing and not listing.
        for name in filter(temporary.fullmatch, os.listdir(path.parent)):
            _remove(path.with_name(name))


@contextlib.contextmanager
def _temporary(path: Path) -> Iterator[BinaryIO]:
    """Its name is its own, so that where locks fail, one run never puts another's unfinished file in place."""
    name = _beside(path, f"{os.urandom(4).hex()}.tmp")
    mode = path.stat().st_mode & 0o7777 if path.exists() else None
    try:
        # Never more open than the file that it replaces, even if chmod is refused.
        with open(name, "x+b", opener=lambda name, flags: os.open(name, flags, mode or 0o666)) as file:
            if mode:
                with contextlib.suppress(OSError):
                    os.chmod(name, mode)
            yield file
    finally:
        _remove(name)


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of the claimed `path` once it is safely on disk."""
    try:
        with _temporary(path) as file:
            yield file
            file.flush()
            with _if_offered():
                os.fsync(file.fileno())
            file.close()
            os.replace(file.name, path)
    except OSError as error:
        raise _cannot_write(path, error) from None
