"""Writing plots to files."""

import contextlib
import hashlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from fastslp._core.errors import InputError
from fastslp._core.files import PathLike, claim, refuse_existing, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MARK = "fastslp plot"
_CREATOR_FIELDS = {"png": "Software", "svg": "Creator", "pdf": "Creator"}


@contextlib.contextmanager
def figure_file(destination: PathLike, subject: object, overwrite: bool) -> Iterator[Callable[["Figure"], None]]:
    """Claims the file at once, and gives the function that writes it.

    The file is marked with its `subject`, so that a command run again replaces its own plot and nothing else.
    """
    mark = f"{_MARK} {hashlib.sha256(repr(subject).encode()).hexdigest()[:16]}"
    with claim(destination) as path:
        kind = path.suffix[1:].lower()
        if kind not in _CREATOR_FIELDS:
            raise InputError(f"Cannot tell the format of {path.name}; end the name in .png, .svg or .pdf.")
        content = path.read_bytes() if path.exists() and path.stat().st_size < 10**8 else b""
        holds = "a plot of other data, or of another kind" if _MARK.encode() in content else "something else"
        refuse_existing(path, overwrite or mark.encode() in content, holds)

        def write(figure: "Figure") -> None:
            with replacing(path) as file:
                figure.savefig(file, format=kind, dpi=150, metadata={_CREATOR_FIELDS[kind]: mark})

        yield write


def subject_of(kind: str, sources: list[dict[str, Any]]) -> object:
    return kind, [source["hash"] for source in sources]
