"""The one exception that users are meant to see, and the one line that they see of it."""

import sys


class SheepError(Exception):
    """Bad input or a missing prerequisite. The message names the file and the cause, and says what to do."""


def describe(error: BaseException) -> str | None:
    """The error as `file: cause`. None if it is a bug, whose traceback is wanted."""
    if isinstance(error, FileExistsError):  # from making a folder
        return f"{error.filename}: is a file, where a folder is needed"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename2 or error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, ImportError) and "cv2" in str(error.path):  # mmengine's opencv-python has replaced ours
        return f"OpenCV does not load ({error}). Run: pip install --force-reinstall --no-deps opencv-python-headless"
    return str(error) if isinstance(error, SheepError | OSError) else None


def complain(problem: object) -> None:
    print(f"sheepmm: {problem}", file=sys.stderr)
