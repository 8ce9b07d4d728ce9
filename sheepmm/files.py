"""Listing a folder, and writing a file so that a crash, a kill or a full disk never leaves half of it."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from sheepmm.errors import SheepError

SCRATCH = ".partial-"
"""How the name of an unfinished file or folder starts."""
_HIDDEN = (".", "lost+found", "$RECYCLE.BIN", "System Volume Information", "@eaDir")  # the last: a NAS's thumbnails


def list_files(folder: str | Path, suffixes: Collection[str]) -> list[Path]:
    """The files of these kinds in a folder and its subfolders, in natural order (2 before 10), without hidden ones."""
    if not Path(folder).is_dir():
        raise SheepError(f"{folder}: not a folder")

    def refuse(error: OSError) -> None:
        raise error

    found, visited = [], set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        visited.add(os.path.realpath(parent))
        folders[:] = [
            name
            for name in sorted(folders)
            if not name.startswith(_HIDDEN) and os.path.realpath(Path(parent, name)) not in visited
        ]
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        found += [path for path in paths if path.suffix.lower() in suffixes]
    return sorted(found, key=natural_order)


def natural_order(path: str | Path) -> str:
    """A sort key under which numbers in names count by value."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(path)) + f"\0{path}"


def in_the_way(path: Path) -> SheepError:
    """The error for a file that may be a user's own."""
    return SheepError(f"{path}: exists, and is not an earlier output of this kind; move it, or choose another name")


@contextmanager
def writing_to(path: str | Path) -> Iterator[None]:
    """Name `path` in an OSError that names no file, as a full disk's does, or only a scratch file."""
    try:
        yield
    except OSError as error:
        named = error.filename2 or error.filename
        if not error.errno or (named and SCRATCH not in str(named)):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path, with the same suffix, that takes the place of `path` if the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{SCRATCH}{os.getpid()}-{path.name}")
    try:
        with writing_to(path):
            yield scratch
            scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
