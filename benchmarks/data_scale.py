"""Time `sheepmm data` as a user runs it: at 10,000 and 100,000 items, and `frames` against the ffmpeg command.

python benchmarks/data_scale.py clean
python benchmarks/data_scale.py convert
python benchmarks/data_scale.py frames VIDEO [--ffmpeg PATH]
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

import cv2
import numpy as np
from inputs import loop_video
from measuring import Cost, measure

DATA = [sys.executable, "-m", "sheepmm", "data"]
SIZES = (10_000, 100_000)


def report(what: str, first: Cost, second: Cost) -> None:
    wall, cpu = (f"{first[at]:.2f} s, {second[at]:.2f} s ({second[at] / first[at]:.2f}x)" for at in (0, 1))
    print(f"{what:<22} wall {wall}; CPU {cpu}; peak {first[2]:.0f} MB, {second[2]:.0f} MB", flush=True)


def clean(folder: Path, _: argparse.Namespace) -> None:
    """The worst case for the search: small frames, so that decoding hides little, and nearly all of them kept."""
    random, costs, made = np.random.default_rng(0), [], 0
    (folder / "frames").mkdir()
    for size in SIZES:
        for number in range(made, size):
            frame = random.integers(0, 256, (9, 12), np.uint8).repeat(8, 0).repeat(8, 1)
            cv2.imwrite(str(folder / f"frames/{number}.jpg"), frame)
        made = size
        costs.append(measure(*DATA, "clean", folder / "frames", folder / f"kept{size}"))
    report("clean", *costs)


def convert(folder: Path, _: argparse.Namespace) -> None:
    """A label is a photo with two faces. Each format is written once and read once."""
    costs: dict[str, list[Cost]] = {}
    for size in SIZES:
        rows = "{0}.5 10 90 90 20 30 0 50 30 0 35 60 0\n200 {0}.5 290 90 220 30 0 250 30 1 -1 -1 -1\n"
        with (source := folder / f"{size}.txt").open("w") as out:
            out.writelines(f"# {number}.jpg 640 480\n{rows.format(number % 10)}" for number in range(size))
        previous = "scrfd"
        for to in ("coco", "labelme", "cvat", "yolo"):
            target = folder / f"{to}{size}"
            cost = measure(*DATA, "convert", source, target, "--to", to, "--no-photos")
            costs.setdefault(f"{previous} to {to}", []).append(cost)
            source, previous = target, to
    for what, pair in costs.items():
        report(what, *pair)


def frames(folder: Path, args: argparse.Namespace) -> None:
    """Every 25th frame as JPEG, from the video as it is and repeated 20 times. ffmpeg's figure comes first."""
    ffmpeg, looped = [args.ffmpeg, "-v", "error", "-nostdin"], folder / f"looped{args.video.suffix}"
    loop_video(args.video, looped, 20)
    select = ["-vf", r"select=not(mod(n\,25))", "-fps_mode", "passthrough", "-q:v", 2]
    for what, video in (("frames, once", args.video), ("frames, 20 times", looped)):
        runs = []
        for _ in range(3):
            (out := folder / "out").mkdir()
            theirs = measure(*ffmpeg, "-i", video, *select, out / "%06d.jpg")
            runs.append((theirs, measure(*DATA, "frames", video, out / "ours")))
            if len(list(out.glob("*.jpg"))) != len(list(out.glob("ours/*.jpg"))):
                sys.exit("the two commands gave different numbers of frames")
            shutil.rmtree(out)
        report(what, *(Cost(*map(median, zip(*side, strict=True))) for side in zip(*runs, strict=True)))


def main() -> None:
    jobs = {job.__name__: job for job in (clean, convert, frames)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("video", nargs="?", type=Path)
    parser.add_argument("--ffmpeg", default="ffmpeg")
    args = parser.parse_args()
    if args.job == "frames" and not args.video:
        parser.error("frames needs a video")
    with tempfile.TemporaryDirectory() as folder:
        jobs[args.job](Path(folder), args)


if __name__ == "__main__":
    main()
