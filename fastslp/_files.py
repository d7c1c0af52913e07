"""Writing a file so that it is either whole and new, or untouched."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from fastslp._errors import InputError

PathLike = str | os.PathLike[str]


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(f".{path.name}.{suffix}")


def _cannot_write(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot write {path}: {error.strerror or error}; make room there, or choose another place.")


def refuse_existing(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists and holds something else; choose another name, or give --overwrite.")


@contextlib.contextmanager
def claim(destination: PathLike) -> Iterator[Path]:
    """The sole right to write a file, after proving that it can be written. The lock ends with the process."""
    from filelock import FileLock, Timeout

    path = Path(destination).expanduser().resolve()
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: its folder does not exist; create it, or choose another place.")
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is not a plain file; give a file's name.")
    lock = FileLock(_beside(path, "lock"), timeout=0)
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(lock)
            held.callback(_remove, Path(lock.lock_file))
            _beside(path, "tmp").touch()
            _beside(path, "tmp").unlink()
        except Timeout:
            raise InputError(f"Another run is writing {path}; wait for it, or choose another name.") from None
        except OSError as error:
            raise _cannot_write(path, error) from None
        yield path


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of the claimed `path` once it is safely on disk."""
    temporary = _beside(path, "tmp")
    try:
        with temporary.open("w+b") as file:
            if path.exists():
                temporary.chmod(path.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise _cannot_write(path, error) from None
    finally:
        _remove(temporary)
