"""`sheepmm train`: fine-tune a detector on a user's own labels or footage."""

import argparse
import hashlib
import io
import math
import shlex
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

from sheepmm.cli.options import add_reading_arguments, reading
from sheepmm.errors import SheepError
from sheepmm.files import claiming, replacing, require_writable
from sheepmm.formats import Labels, read_labels
from sheepmm.formats.destination import require_empty
from sheepmm.formats.names import flip_indices
from sheepmm.runtime.model_file import checkpoint_digest, require_exporter
from sheepmm.weights import DETECTOR, find_checkpoint, shipped
from sheepmm.weights.index import config_if_shipped

if TYPE_CHECKING:
    from mmengine import Config

    from sheepmm.training.own_data import OwnData

_STAMP = ".job"
"""Holds a digest of a folder's data, model and steps. It tells a repeated command, which resumes, from another."""
_FIGURES = ("AP50", "AP50_95", "precision", "recall", "NME")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="labels in any format; or a video, or a folder of videos and photos")
    add("--out", type=Path, required=True, metavar="DIR", help="a new folder for the model, its config and its report")
    add(
        "--model",
        default=DETECTOR,
        metavar="NAME|PATH",
        help=f"the detector to start from: {DETECTOR} (default), retina_ghost, accurate, or a training run's folder",
    )
    add("--steps", type=int, metavar="N", help="training steps (default: two for each photo, from 300 to 3000)")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    require_exporter("train")
    if args.steps is not None and args.steps < 1:
        raise SheepError(f"--steps must be 1 or more, not {args.steps}")
    if args.data.is_dir() and args.out.resolve().is_relative_to(args.data.resolve()):
        raise SheepError(f"{args.out}: it lies in {args.data}, whose labels it would join. Name a folder outside.")
    from sheepmm.deploy.saved_config import saved_config
    from sheepmm.training import finetune, launch
    from sheepmm.training.own_data import OwnData

    checkpoint = find_checkpoint(args.model).absolute()
    trusted = config_if_shipped(checkpoint)
    source = launch.read_config(trusted) if trusted else saved_config(checkpoint)
    finetune.require_face_detector(source, args.model)
    data = OwnData(args.data, **reading(args))
    job = hashlib.sha256(f"{data.digest()} {checkpoint_digest(checkpoint)} {args.steps}".encode()).hexdigest()

    require_writable(args.out)
    args.out.mkdir(parents=True, exist_ok=True)
    with claiming(args.out / "training", name=args.out):
        parts = _prepare(data, args.out / finetune.DATA, args.out / _STAMP, job)
        _describe(parts, finetune.may_be_mirrored(parts["train"]))
        steps = args.steps or finetune.usual_steps(len(parts["train"].photos))
        cfg = finetune.finetune_config(source, checkpoint, parts["train"], args.out, steps)
        figures = _train(cfg, trusted=bool(trusted))

    known = [f"{name} {figures[name]:.1f}" for name in _FIGURES if math.isfinite(figures[name])]
    print(f"On val, in percent: {', '.join(known)}")
    if data.footage:
        print("Those figures measure only agreement with the model that labelled the footage, not accuracy.")
    print(f"Report: {args.out / finetune.REPORT}\nConfig: {args.out / finetune.CONFIG}")
    print(f"Run it: sheepmm detect PHOTO --model {shlex.quote(_as_path(args.out))}")
    return 0


def _prepare(data: "OwnData", folder: Path, stamp: Path, job: str) -> dict[str, Labels]:
    """Write the split set into `folder`, unless this same job has done so, and return its train and val."""
    from sheepmm.curation.footage import TEACHER

    is_repeated = stamp.is_file() and stamp.read_bytes() == job.encode()
    if not is_repeated:
        require_empty(stamp.parent)
    if not (is_repeated and (folder / "val.json").exists()):
        if data.footage:
            print(f"There are no labels, so the `{TEACHER}` detector labels the footage first.", flush=True)
        with replacing(stamp) as scratch:
            scratch.write_text(job)
        for note in data.write(folder):
            print(f"note: {note}")
    return {name: read_labels(folder / f"{name}.json") for name in ("train", "val")}


def _describe(parts: dict[str, Labels], mirrored: bool) -> None:
    for name, part in parts.items():
        print(f"{name}: {len(part.photos)} photos, {sum(not face.ignore for face in part.faces())} faces")
    labels = parts["train"]
    print(f"classes: {', '.join(labels.classes)}")
    points = labels.point_names
    print(f"points: {', '.join(points)}")
    if mirrored:
        partners = enumerate(flip_indices(points, labels.mirror_pairs))
        pairs = [f"{points[at]} and {points[other]}" for at, other in partners if at < other]
        print(f"mirror pairs: {'; '.join(pairs) or 'none'}")
    else:
        print("mirror pairs: not all are known, so no photo is mirrored")


def _train(cfg: "Config", trusted: bool) -> dict[str, float]:
    """Train or go on training, score the last weights and export them. The log goes to the run's folder alone."""
    from sheepmm.deploy.runs import export_run
    from sheepmm.engine.compat import registered_classes_only
    from sheepmm.training import jobs
    from sheepmm.training.runner import suit_this_machine

    suit_this_machine(cfg)
    if not Path(cfg.filename).exists():
        with replacing(cfg.filename) as scratch:
            scratch.write_text(cfg.pretty_text, "utf-8")
    cfg.custom_hooks = [dict(type="ProgressBarHook")]
    with redirect_stdout(io.StringIO()), nullcontext() if trusted else registered_classes_only():
        metrics = jobs.train(cfg, resume=True).test()
        if not export_run(cfg):
            raise SheepError(f"{cfg.work_dir}: `sheepmm detect` cannot run this model until it is exported")
    return {name.rpartition("/")[2]: value for name, value in metrics.items()}


def _as_path(folder: Path) -> str:
    """A folder that has a shipped model's name needs its ./ to be told from that model."""
    return f"./{folder}" if str(folder).lower() in shipped(".onnx") else str(folder)
