"""Transforms that change pixels and move nothing."""

from typing import Any

import numpy as np
from mmcv.transforms import BaseTransform
from mmengine.registry import TRANSFORMS

from sheepmm.datasets.geometric import generator
from sheepmm.datasets.loading import FACE_KEYS, Results
from sheepmm.media import augment

EFFECTS = {
    effect.__name__: effect
    for effect in (
        augment.bars,
        augment.blur,
        augment.brightness,
        augment.change_pixels,
        augment.colour_jitter,
        augment.gaussian_noise,
        augment.low_resolution,
    )
}


@TRANSFORMS.register_module()
class RandomEffect(BaseTransform):
    """Apply one of `EFFECTS`, by name, with probability `prob`. Other settings go to the effect."""

    def __init__(self, effect: str, prob: float = 1.0, **settings: Any) -> None:
        if effect not in EFFECTS:
            raise ValueError(f"effect is one of {', '.join(EFFECTS)}, not {effect!r}")
        self.effect, self.prob, self.settings = effect, prob, settings

    def transform(self, results: Results) -> Results:
        rng = generator()
        if rng.random() < self.prob:
            results["img"] = EFFECTS[self.effect](results["img"], rng, **self.settings)  # type: ignore[operator]
        return results


@TRANSFORMS.register_module()
class RandomFeatureless(BaseTransform):
    """With probability `prob`, leave only a few smooth colours and no face, as darkness or a fogged lens does."""

    def __init__(self, prob: float = 0.02) -> None:
        self.prob = prob

    def transform(self, results: Results) -> Results:
        rng = generator()
        if rng.random() >= self.prob:
            return results
        side = max(results["img"].shape[:2])
        image = augment.low_resolution(results["img"], rng, ratio=(side / 4, side))
        results = {**results, "img": augment.brightness(image, rng, gain=(0, 2))}
        if "tokens" in results:
            results["tokens"] = np.zeros_like(results["tokens"])
        return results | {key: results[key][:0] for key in FACE_KEYS}
