"""Teaching a detector the features of a pretrained vision transformer: a thousand photos cannot teach them alone."""

from collections.abc import Sequence

import torch
from mmengine.registry import MODELS
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, cosine_similarity, interpolate

from sheepmm.models.pretrained import teacher
from sheepmm.weights.pretrained import DINOV2

STRIDE = 16


@MODELS.register_module()
class FeatureDistiller(nn.Module):
    """A loss on how well the detector's maps predict the teacher's token for each 16 x 16 patch.

    `in_channels` sums the widths of the backbone's and the neck's outputs. Images must be RGB, normalised as for
    ImageNet. The teacher runs on the first `share` of each batch, which needs a GPU to be quick. It does not run where
    the dataset gives `tokens`, whose width `teacher_channels` must then be.
    """

    def __init__(
        self,
        in_channels: int,
        teacher: str = DINOV2,
        teacher_channels: int = 384,
        share: float = 0.5,
        loss_weight: float = 4.0,
        hidden_channels: int = 512,
    ) -> None:
        super().__init__()
        self.teacher, self.share, self.loss_weight = teacher, share, loss_weight
        self.project = nn.Sequential(
            nn.Linear(in_channels, hidden_channels), nn.GELU(), nn.Linear(hidden_channels, teacher_channels)
        )

    def forward(self, images: Tensor, maps: Sequence[Tensor], tokens: Tensor | None = None) -> Tensor:
        grid = [side // STRIDE for side in images.shape[2:]]
        if tokens is None:
            tokens = self._tokens(images[: max(2, round(len(images) * self.share))], grid)
        else:
            tokens = tokens.flatten(1, 2)
        resized = [_on_grid(x[: len(tokens)], grid) for x in maps]
        predicted = self.project(torch.cat(resized, dim=1).flatten(2).transpose(1, 2))
        known = tokens[..., 0] != 0
        errors = 1 - cosine_similarity(predicted.float(), tokens, dim=-1)
        return self.loss_weight * (errors * known).sum() / known.sum().clamp(min=1)

    @torch.no_grad()
    def _tokens(self, images: Tensor, grid: list[int]) -> Tensor:
        model = teacher(images.device, model_name=self.teacher, dynamic_img_size=True)
        size = [cells * patch for cells, patch in zip(grid, model.patch_embed.patch_size, strict=True)]
        with torch.autocast(images.device.type, enabled=False):
            images = interpolate(images, size, mode="bilinear").to(model.pos_embed.dtype)
            tokens = model.forward_features(images)[:, model.num_prefix_tokens :].float()
        return tokens - tokens.mean(0)  # what all photos share at a place is position, not content


def _on_grid(maps: Tensor, grid: list[int]) -> Tensor:
    return avg_pool2d(maps, maps.shape[2] // grid[0]) if maps.shape[2] >= grid[0] else interpolate(maps, grid)
