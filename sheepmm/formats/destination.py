"""Filling an output folder whole or not at all, and never over anything."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sheepmm.errors import SheepError
from sheepmm.files import SCRATCH, writing_to


def require_empty(folder: Path) -> None:
    """Refuse a destination that holds anything. Call it before slow work."""
    if folder.exists() and not (folder.is_dir() and all(path.name.startswith(".") for path in folder.iterdir())):
        raise SheepError(f"{folder}: it exists already, and nothing is overwritten; name a new or empty folder")


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose content moves into the new or empty `folder` if the block succeeds."""
    require_empty(folder)
    made = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    scratch = folder / f"{SCRATCH}{os.getpid()}"
    try:
        with writing_to(folder):
            scratch.mkdir()
            yield scratch
        for path in scratch.iterdir():
            path.rename(folder / path.name)
        made = False
    finally:
        shutil.rmtree(folder if made and not any(folder.glob("[!.]*")) else scratch, ignore_errors=True)


def copy_file(source: Path, target: Path) -> None:
    """Copy, making the folders on the way. Not a link: tools that repair photos in place would change the original."""
    if not target.parent.is_dir():
        target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
