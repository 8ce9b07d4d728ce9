"""Whether a user's labelled faces are those of sheep and goats, which the shipped detectors tell from other animals."""

from collections import defaultdict
from statistics import mean

import numpy as np

from sheepmm.curation.prelabel import search_photos
from sheepmm.curation.teaching import SAME_PLACE
from sheepmm.faces import SPECIES, box_iou
from sheepmm.formats import Labels
from sheepmm.parallel import usual_workers
from sheepmm.runtime.detector import FaceDetector
from sheepmm.weights import DETECTOR

PHOTOS, SCORE = 200, 0.4
FOUND_SHARE = 0.7
"""At that score, `fast` finds about nine in ten faces of sheep and goats, and up to half of those of cattle."""


def are_sheep_or_goats(labels: Labels) -> bool:
    """As the attribute `species` says. Where it is missing, the default detector must find most faces of each class."""
    faces = (photo.attributes | face.attributes for photo in labels.photos for face in photo.faces if not face.ignore)
    stated = {str(attributes.get("species") or "").strip().lower() for attributes in faces}
    if not stated <= {*SPECIES, ""}:
        return False
    return "" not in stated or min(found_shares(labels).values(), default=0) >= FOUND_SHARE


def found_shares(labels: Labels) -> dict[str, float]:
    """For each class, the share of its faces that are found in a sample of the photos."""
    detector = FaceDetector(DETECTOR, SCORE, workers=usual_workers())
    sample = labels.photos[:: len(labels.photos) // PHOTOS + 1]
    is_found = defaultdict(list)
    for photo, found in search_photos(sample, detector, on_problem=lambda _: None):  # training names a damaged photo
        for face in photo.faces:
            if not face.ignore:
                inside = box_iou(found.boxes, np.array([face.box], np.float32), over_first=True)
                is_found[face.label].append(bool((inside >= SAME_PLACE).any()))
    return {label: mean(verdicts) for label, verdicts in is_found.items()}
