"""The child processes of peers.py. This also runs in the peers' environment, so its top imports only Python's own."""

import json
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


def export(weights: str, size: str, folder: str) -> None:
    from ultralytics import YOLO

    print(json.dumps(str(YOLO(shutil.copy(weights, folder)).export(format="openvino", imgsz=int(size)))))


def _rows(result: Any) -> list[list]:
    return [result.boxes.xyxy.tolist(), result.boxes.conf.tolist(), result.keypoints.data.tolist()]


def detect(model: str, size: str, source: str, out: str) -> None:
    """What `sheepmm detect SOURCE --json OUT` does, the way Ultralytics' users write it."""
    from ultralytics import YOLO

    with Path(out).open("w") as lines:
        for result in YOLO(model, task="pose")(source, imgsz=int(size), conf=0.5, iou=0.45, stream=True):
            print(json.dumps([result.path, *_rows(result)]), file=lines)


def _peer(model: str, size: int) -> tuple[Callable, Callable]:
    from ultralytics import YOLO

    yolo = YOLO(model, task="pose")
    return (
        lambda image: _rows(yolo(image, imgsz=size, conf=0.001, iou=0.45, max_det=100)[0]),
        lambda image: yolo(image, imgsz=size, conf=0.5, iou=0.45),
    )


def _ours(model: str) -> tuple[Callable, Callable]:
    from sheepmm import FaceDetector

    detector = FaceDetector(model, backend="openvino")

    def everything(image: Any) -> list[list]:
        detector.score = 0.001
        faces = detector(image)
        detector.score = 0.5
        return [faces.boxes.tolist(), faces.scores.tolist(), faces.keypoints.tolist()]

    return everything, detector


def latency(model: str, size: str, listing: str) -> None:
    """Print all that it finds in the listed photos. Then, for each line of input, time one pass over them."""
    import cv2

    everything, usual = _peer(model, int(size)) if size else _ours(model)
    images = [cv2.imread(path) for path in json.loads(Path(listing).read_text())]
    print(json.dumps([everything(image) for image in images]), flush=True)
    for _ in sys.stdin:
        times = []
        for image in images:
            start = time.perf_counter()
            usual(image)
            times.append(time.perf_counter() - start)
        print(json.dumps(times), flush=True)


if __name__ == "__main__":
    {job.__name__: job for job in (export, detect, latency)}[sys.argv[1]](*sys.argv[2:])
