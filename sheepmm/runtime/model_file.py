"""An exported model: one ONNX file that carries its own description.

Every graph has one input, `image`, of shape (N, H, W, 3), uint8 BGR, and one float32 output. Normalisation is inside.
"""

import hashlib
import json
import os
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sheepmm.errors import SheepError
from sheepmm.weights import checkpoints_in, shipped

FORMAT_VERSION = 1
INPUT = "image"
METADATA_KEY = "sheepmm"
MAX_BYTES = 2**31  # protobuf's own limit
_KINDS = {
    "detect": "a face detector",
    "recognize": "a recogniser",
    "raw": "a model with a stock mmdet or mmpose head, whose output sheepmm does not decode",
}
_OPENING = b'{"sheepmm_format":'


@dataclass(frozen=True)
class ModelFile:
    """The bytes of an exported model, and its description.

    Every description has:
    task:      what the output means, "detect", "recognize", or "raw" for a stock head. Each adds keys of its own.
    size:      the long side of the images that the model was made for.
    shape:     [N, H, W] of the input, with null where any length is accepted.
    precision: the lowest that a backend may compute in: "fp32", "fp16" (bfloat16 too) or "int8".
    A model for DeepStream also has `input_type`, "float32": the same values in another type.
    """

    path: Path
    data: bytes
    description: dict[str, Any]

    def __repr__(self) -> str:
        return f"ModelFile({str(self.path)!r})"

    @cached_property
    def digest(self) -> str:
        """Names these exact weights."""
        return hashlib.sha256(self.data).hexdigest()[:32]


def description_text(description: dict[str, Any]) -> str:
    """The value to store under METADATA_KEY in the ONNX file's metadata."""
    return json.dumps({"sheepmm_format": FORMAT_VERSION, **description})


def cache_folder() -> Path:
    """Where compiled models are kept. Anything in it can be deleted at any time."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser()) / "sheepmm"


def load_model(model: str | Path | ModelFile, task: str | None = None) -> ModelFile:
    """Open a shipped model by name, an exported file or its folder, or a training run's folder or checkpoint."""
    found = model if isinstance(model, ModelFile) else _read(_locate(model))
    if task and task != (own := found.description["task"]):
        raise SheepError(f"{found.path}: this is {_KINDS.get(own, own)}, and {_KINDS[task]} is needed")
    return found


def require_exporter(job: str) -> None:
    if missing := [name for name in ("torch", "mmdet", "onnx") if not find_spec(name)]:
        raise SheepError(f'{job} needs {", ".join(missing)}. In a clone of sheepmm, run: pip install ".[train]"')


def _locate(model: str | Path) -> Path:
    names = shipped(".onnx")
    if isinstance(model, str) and model.lower() in names:
        return names[model.lower()]
    path = Path(model).expanduser()
    if not path.exists():
        raise SheepError(f"{model}: no such model file, and not a shipped model ({', '.join(names) or 'none'})")
    if path.suffix.lower() == ".pth" or checkpoints_in(path):
        require_exporter(f"{path}: running a checkpoint")
        # The one call up the layers, made only on request and where the stack is installed.
        return import_module("sheepmm.deploy.runs").export_run(path)
    if not path.is_dir():
        return path
    inside = sorted(path.glob("[!.]*.onnx"))
    if len(inside) != 1:
        raise SheepError(f"{path}: expected one .onnx file or a checkpoint in this folder, found {len(inside)}")
    return inside[0]


def _read(path: Path) -> ModelFile:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise SheepError(f"{path}: not an ONNX file of up to 2 GB")
    data = path.read_bytes()
    # Protobuf stores a string as it is, so the description is found without loading an ONNX library.
    start = data.rfind(_OPENING)
    try:
        description, _ = json.JSONDecoder().raw_decode(data[start:].decode("latin-1") if start >= 0 else "")
    except (ValueError, RecursionError):
        raise SheepError(f"{path}: cut off, or not the .onnx file that `sheepmm export` writes") from None
    version = description["sheepmm_format"]
    if version not in range(1, FORMAT_VERSION + 1):
        raise SheepError(f"{path}: model format {version} is newer than this sheepmm reads; upgrade sheepmm")
    return ModelFile(path, data, description)
