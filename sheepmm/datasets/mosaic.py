"""An endless supply of training crops, most of them made of four photos."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from mmengine.dataset import Compose
from mmengine.registry import DATASETS, TRANSFORMS
from numpy.random import Generator

from sheepmm.datasets.crowds import crowded
from sheepmm.datasets.geometric import RandomFaceCrop, RandomSecondLook, generator, move_faces
from sheepmm.datasets.loading import Results, face_arrays, joined_faces, packed, shifted_faces
from sheepmm.datasets.photo_folder import PhotoFolderDataset
from sheepmm.datasets.teacher_tokens import CELL, TeacherTokens
from sheepmm.errors import SheepError
from sheepmm.faces import OTHER_SPECIES
from sheepmm.media import augment
from sheepmm.media.images import fit, read_reduced
from sheepmm.scoring import having

LONGEST_SIDE = 1280
"""Larger photos are shrunk to this when read."""


@DATASETS.register_module()
class FaceMosaicDataset:
    """Each item is a fresh draw, whatever its index: one `RandomFaceCrop`, or with probability `mosaic` four of them.

    Unlike mmdet's `MultiImageMixDataset` it resamples each photo once, and keeps up to `cache_mb` of decoded photos in
    each loader worker. Photos are drawn by the root of their number of faces. A share `other_share` come from
    `other_species`, whose faces teach boxes and points but are of no class (our heads only). A share
    `close_up_share` come from `close_ups`, a folder of photos that are each one face of the first class. A share
    `favoured_share` of the rest come from the photos that have the attributes `favoured`.

    `more` adds other datasets, each as `dict(dataset=..., share=...)` with perhaps a `crop` of its own. Each takes its
    share from all that come before it. With probability `crowd`, heads and fleece are pasted over the item.

    `tokens` holds the settings of `TeacherTokens`. Each item then has the teacher's `tokens`, for a `FeatureDistiller`.
    """

    def __init__(
        self,
        dataset: dict,
        crop: dict,
        pipeline: Sequence[dict] = (),
        mosaic: float = 0.7,
        other_species: dict | None = None,
        other_share: float = 0.15,
        close_ups: str | None = None,
        close_up_share: float = 0.04,
        cache_mb: int = 1500,
        favoured: dict | None = None,
        favoured_share: float = 0.25,
        more: Sequence[dict] = (),
        crowd: float = 0.0,
        tokens: dict | None = None,
    ) -> None:
        self.dataset = DATASETS.build(dataset)
        self.metainfo = self.dataset.metainfo
        self.crop, self.pipeline, self.mosaic = _build_crop(crop), Compose(pipeline), mosaic
        self.records: list[Results] = []
        self._cumulative = np.zeros(0)
        own = _records(self.dataset)
        self._add(own, self.crop, 1)
        if favoured:
            if not (chosen := list(compress(own, having([record["attributes"] for record in own], favoured)))):
                raise SheepError(f"No training photo has the attributes {dict(favoured)}, which the config favours.")
            self._add(chosen, self.crop, favoured_share)
        if other_species:
            others = _records(DATASETS.build(other_species))
            for record in others:
                record["gt_bboxes_labels"][:] = len(self.metainfo["classes"])
                record["gt_species"][:] = OTHER_SPECIES
            self._add(others, self.crop, other_share)
        if close_ups:
            whole = RandomFaceCrop(self.crop.size, on_face=1, close_up=1, fill=(0.9, 1.3))
            photos = PhotoFolderDataset([close_ups], one_face=True, point_names=self.metainfo["point_names"])
            self._add(_records(photos), whole, close_up_share)
        for source in more:
            own_crop = _build_crop({**crop, **source.get("crop", {})})
            self._add(_records(DATASETS.build(source["dataset"])), own_crop, source["share"])
        self.crowd = crowd
        self.tokens = TeacherTokens([record["img_path"] for record in self.records], **tokens) if tokens else None
        self._with_faces = np.flatnonzero([not record["gt_ignore_flags"].all() for record in self.records])
        self._cache: dict[int, Results] = {}
        self._room = cache_mb * 2**20

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, _: int) -> Any:
        rng, size = generator(), self.crop.size
        scene = self._mosaic(size, rng) if rng.random() < self.mosaic else self._view((size, size), rng)
        if self.crowd and rng.random() < self.crowd:
            scene = crowded(scene, partial(self._patch, rng=rng), rng)
        return self.pipeline(scene)

    def __iter__(self) -> Iterator[Results]:
        """One draw for each photo, always packed: mmdet's `browse_dataset` loops over a dataset, and no loader does."""
        return (packed(self[index]) for index in range(len(self)))

    def _mosaic(self, size: int, rng: Generator) -> Results:
        step = CELL if self.tokens else 1
        x, y = ((rng.uniform(0.3, 0.7, 2) * size / step).astype(int) * step).tolist()
        tiles = [
            shifted_faces(self._view((right - left, bottom - top), rng), left, top)
            for left, right in ((0, x), (x, size))
            for top, bottom in ((0, y), (y, size))
        ]
        scene = {**joined_faces(tiles), "img_shape": (size, size)}
        for key in scene.keys() & {"img", "tokens"}:
            scene[key] = _quartered(*(tile[key] for tile in tiles))
        return scene

    def _patch(self, side: int, rng: Generator) -> Results:
        """A face to paste into a crowd or, half the time, what lies beside one."""
        photo = self._photo(int(rng.choice(self._with_faces)))
        return RandomSecondLook(side, beside=0.5).view(photo, (side, side), rng)

    def _add(self, records: list[Results], crop: RandomFaceCrop, share: float) -> None:
        weights = np.sqrt([max(1, (~record["gt_ignore_flags"]).sum()) for record in records])
        added = 1 - share + share * weights.cumsum() / weights.sum()
        self._cumulative = np.concatenate([self._cumulative * (1 - share), added])
        self.records += [{**record, "crop": crop} for record in records]

    def _view(self, size: tuple[int, int], rng: Generator) -> Results:
        photo = self._photo(int(self._cumulative[:-1].searchsorted(rng.random())))
        if self.tokens:
            photo = {**photo, "tokens": self.tokens(photo["img_path"])}
        return photo["crop"].view(photo, size, rng)

    def _photo(self, index: int) -> Results:
        if index in self._cache:
            return self._cache[index]
        record = self.records[index]
        image, full = read_reduced(record["img_path"], LONGEST_SIDE)
        if max(full) <= LONGEST_SIDE:
            photo = {**record, "img": image}
        else:
            image, _ = fit(image, LONGEST_SIDE, stride=1)
            scale = image.shape[1] / full[0], image.shape[0] / full[1]
            photo = move_faces(record, image, augment.affine((0, 0), (0, 0), scale))
        if image.nbytes <= self._room:
            self._cache[index], self._room = photo, self._room - image.nbytes
        return photo


def _quartered(
    top_left: np.ndarray, bottom_left: np.ndarray, top_right: np.ndarray, bottom_right: np.ndarray
) -> np.ndarray:
    return np.hstack([np.vstack([top_left, bottom_left]), np.vstack([top_right, bottom_right])])


def _records(dataset: Any) -> list[Results]:
    infos = map(dataset.get_data_info, range(len(dataset)))
    return [
        {key: info[key] for key in ("img_path", "flip_indices")}
        | {"attributes": info.get("attributes", {})}
        | face_arrays(info)
        for info in infos
    ]


def _build_crop(settings: dict) -> RandomFaceCrop:
    return TRANSFORMS.build({"type": "RandomFaceCrop", **settings})
