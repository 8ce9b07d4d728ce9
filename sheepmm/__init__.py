"""Sheep and goat faces. Importing this loads no model library; the names below load on first use."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sheepmm.errors import SheepError as SheepError
    from sheepmm.faces import Faces as Faces
    from sheepmm.flock.embedder import FaceEmbedder as FaceEmbedder
    from sheepmm.flock.enrolment import enroll as enroll
    from sheepmm.flock.gallery import Gallery as Gallery
    from sheepmm.flock.identifier import FaceIdentifier as FaceIdentifier
    from sheepmm.runtime.detector import FaceDetector as FaceDetector

__version__ = "0.3.0"

# ONNX Runtime reports to Microsoft, and keeps a device id on disk, unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_HOMES = {
    "FaceDetector": "sheepmm.runtime.detector",
    "FaceEmbedder": "sheepmm.flock.embedder",
    "FaceIdentifier": "sheepmm.flock.identifier",
    "Faces": "sheepmm.faces",
    "Gallery": "sheepmm.flock.gallery",
    "SheepError": "sheepmm.errors",
    "enroll": "sheepmm.flock.enrolment",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
