"""`sheepmm export`: the short way to what tools/deploy.py does."""

import argparse
from contextlib import nullcontext
from pathlib import Path

from sheepmm.deploy.settings import TARGETS
from sheepmm.media.images import read_image
from sheepmm.runtime.model_file import require_exporter
from sheepmm.training import launch
from sheepmm.weights import find_checkpoint
from sheepmm.weights.index import config_if_shipped


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "config",
        nargs="?",
        type=Path,
        metavar="CONFIG",
        help="by default, the run's or shipped model's own",
    )
    add("checkpoint", metavar="CHECKPOINT", help="a .pth file, a run's folder or a shipped model's name")
    add("--target", type=str.lower, choices=TARGETS, default="onnxruntime", help="default: onnxruntime")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for end2end.onnx")
    add("--precision", type=str.lower, choices=("fp32", "fp16", "int8"), default="fp32", help="default: fp32")
    add("--calibration", type=Path, metavar="FOLDER", help="photos like the ones it will see; int8 needs them")
    add("--batch", choices=("dynamic", "1"), default="dynamic", help="default: dynamic")
    add("--shape", type=int, nargs=2, metavar=("WIDTH", "HEIGHT"), help="fix a detector's input (default: any shape)")
    add("--float-input", action="store_true", help="take float32 pixels in place of uint8, for DeepStream")
    add("--photo", type=Path, metavar="FILE", help="compare with PyTorch on this photo (default: a test pattern)")
    launch.add_cfg_options(parser)


def run(args: argparse.Namespace) -> int:
    require_exporter("export")
    from sheepmm.deploy.saved_config import saved_config

    checkpoint = find_checkpoint(args.checkpoint)
    photo = read_image(args.photo) if args.photo else None
    trusted = args.config or config_if_shipped(checkpoint)
    cfg = launch.read_config(trusted) if trusted else saved_config(checkpoint)
    launch.change_config(cfg, args.cfg_options)

    from sheepmm.deploy.export import convert, deploy_config, export_model, quietly
    from sheepmm.engine.compat import registered_classes_only

    deploy_cfg = deploy_config(args.target, args.precision)
    deploy_cfg.onnx_config.update(input_shape=args.shape, float_input=args.float_input)
    if args.batch == "1":
        del deploy_cfg.onnx_config.dynamic_axes.image[0]
    with quietly(), nullcontext() if trusted else registered_classes_only():
        path = export_model(cfg, checkpoint, deploy_cfg, args.out, photo=photo, calibration=args.calibration)
    print(f"Wrote {path} ({path.stat().st_size / 1e6:.1f} MB), which agrees with PyTorch")
    for line in convert(path, args.target).splitlines():
        print(line)
    return 0
