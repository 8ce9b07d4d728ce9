"""Time every command as a user types it, on a usual input and on ten times as much."""

import argparse
import os
import re
import shlex
import shutil
import sys
import tempfile
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from inputs import loop_video, phone_photos, photo_copies
from measuring import measure

from sheepmm import FaceDetector, SheepError, enroll
from sheepmm.flock.crops import only_face
from sheepmm.formats import Labels, read_labels, write_labels

PHOTOS, PHONE_PHOTOS, STEPS = 100, 10, 10
SMALL, LARGE, VIDEO = f"{PHOTOS} photos", f"{PHONE_PHOTOS} photos of 12 MP", "The video"
TRAIN = (
    "--work-dir out --amp --cfg-options train_cfg.max_iters={steps} val_cfg=None val_dataloader=None val_evaluator=None"
)
JOBS = [  # what the usual input is, or None where size does not apply; the command
    (None, "sheepmm --help"),
    (None, "sheepmm detect --help"),
    (None, "sheepmm detect photos/0.jpg"),
    (None, "sheepmm detect photos/0.jpg --model accurate"),
    (SMALL, "sheepmm detect photos --json out"),
    (SMALL, "sheepmm detect photos --json out --model retina_ghost"),
    (SMALL, "sheepmm detect photos --draw out --crops out"),
    (LARGE, "sheepmm detect phone --json out"),
    (LARGE, "sheepmm detect phone --json out --size 480"),
    (LARGE, "sheepmm detect phone --draw out --crops out"),
    (LARGE, "sheepmm detect phone --json out --tile"),
    (VIDEO, "sheepmm detect video.mp4 --json out"),
    (VIDEO, "sheepmm detect video.mp4 --draw out"),
    (SMALL, "sheepmm enroll flock --gallery out"),
    (LARGE, "sheepmm enroll phone_flock --gallery out"),
    (SMALL, "sheepmm identify photos --gallery flock.db --csv out"),
    (LARGE, "sheepmm identify phone --gallery flock.db --csv out"),
    (VIDEO, "sheepmm identify video.mp4 --gallery flock.db --csv out"),
    (VIDEO, "sheepmm watch video.mp4 --gallery out --start 2027-03-14T06:30"),
    (SMALL, "sheepmm gallery list --gallery flock.db"),
    (SMALL, "sheepmm gallery check --gallery flock.db"),
    (VIDEO, "sheepmm data frames video.mp4 out"),
    (SMALL, "sheepmm data clean photos out"),
    (SMALL, "sheepmm data label photos out"),
    (LARGE, "sheepmm data label phone out"),
    (SMALL, "sheepmm data check faces/train.json"),
    (SMALL, "sheepmm data split faces/train.json out"),
    (SMALL, "sheepmm data augment faces out"),
    (SMALL, "sheepmm data convert faces/train.json out --to yolo"),
    (SMALL, "sheepmm benchmark --labels faces/val.json"),
    (None, "sheepmm export fast --out out"),
    (None, "sheepmm export retina_ghost --out out"),
    (SMALL, "sheepmm export fast --out out --precision int8 --calibration photos"),
    (f"{STEPS} steps, {SMALL}", "sheepmm train faces/train.json --out out --steps {steps}"),
    (f"{STEPS} steps, {SMALL}", f"mim train sheepmm fast_cpu.py {TRAIN}"),
    (SMALL, "mim test sheepmm fast_barn.py --checkpoint fast --work-dir out"),
    (SMALL, "mim test sheepmm fast_barn.py --checkpoint fast --work-dir out --report out/a.html --show-dir out/a"),
    (None, "mim run sheepmm publish fast out/a.pth"),
]


def portraits(photos: list[Path], count: int) -> list[Path]:
    """The first photos that `enroll` takes."""
    detector, taken = FaceDetector(score=0.4), []
    for photo in photos:
        try:
            only_face(photo, detector)
            taken += [photo] * bool(detector(photo).scores[0] > 0.7)
        except SheepError:
            continue
    return taken[:count]


def prepare(folder: Path, labels: Labels, single: list[Path], large: list[Path], video: Path, times: int) -> None:
    """Every input that JOBS names, at `times` the usual size."""
    chosen = labels.photos[:: max(1, len(labels.photos) // (PHOTOS * times))]
    chosen = list(islice(cycle(chosen), PHOTOS * times))
    copies = photo_copies([photo.path for photo in chosen], folder / "photos", len(chosen))
    named = [replace(photo, name=path.name, path=path, id=None) for photo, path in zip(chosen, copies, strict=True)]
    splits = [replace(photo, split=split) for split in ("train", "val") for photo in named]
    write_labels(replace(labels, photos=splits), folder / "faces", "coco")
    photo_copies(large, folder / "phone", PHONE_PHOTOS * times)
    photo_copies(large, folder / "phone_flock", PHONE_PHOTOS * times, group=5)
    photo_copies(single, folder / "flock", PHOTOS * times, group=5)
    enroll(folder / "flock", folder / "flock.db")
    loop_video(video, folder / "video.mp4", times)


def run(command: str, folder: Path, times: int) -> str:
    out = folder / "out"
    shutil.rmtree(out) if out.is_dir() else out.unlink(missing_ok=True)
    words = [word.format(steps=STEPS * times) for word in shlex.split(command)]
    cost = measure(sys.executable, "-m", *words, cwd=folder, env=os.environ | {"SHEEPMM_DATA": "faces"})
    return f"{cost.seconds:.2f} | {cost.megabytes:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=Path, required=True, help="labelled JPEG photos, such as train.json")
    parser.add_argument("--video", type=Path, required=True)
    parser.add_argument("--only", default="", metavar="REGEX", help="time only the commands that match")
    args = parser.parse_args()

    labels = read_labels(args.labels)
    with tempfile.TemporaryDirectory() as scratch:
        folders = {times: Path(scratch, str(times)) for times in (1, 10)}
        single = portraits([photo.path for photo in labels.photos[::5]], PHOTOS)
        large = portraits(phone_photos(single[:: len(single) // 20], Path(scratch)), PHONE_PHOTOS)
        for times, folder in folders.items():
            prepare(folder, labels, single, large, args.video, times)
        print("| Command | Usual input | s | MB | Ten times: s | MB |\n|---|---|---|---|---|---|")
        for usual, command in JOBS:
            if re.search(args.only, command):
                large_cost = run(command, folders[10], 10) if usual else " | "
                print(f"| `{command}` | {usual or ''} | {run(command, folders[1], 1)} | {large_cost} |", flush=True)


if __name__ == "__main__":
    main()
