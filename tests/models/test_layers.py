import itertools
import random

import pytest
import timm
import torch
from mmcv.cnn import ConvModule
from mmengine.model import BaseModule
from torch import nn
from torch.nn.functional import conv2d, pad

from sheepmm.models import fold
from sheepmm.models.backbones.ghostnet import GhostNet
from sheepmm.models.layers import MSDA, SRM, AKConv, RepConv


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(("points", "stride"), [(1, 1), (5, 1), (5, 2), (7, 2), (9, 1)])
def test_akconv_without_offsets_is_a_plain_convolution_on_its_pattern(points, stride):
    layer, x = AKConv(4, 6, stride=stride, num_points=points), torch.randn(2, 4, 9, 12)
    kernel = torch.zeros(6, 4, 3, 3)
    for point, (dx, dy) in enumerate(layer.pattern.long().tolist()):
        kernel[:, :, dy + 1, dx + 1] = layer.mix.weight.view(6, 4, points)[:, :, point]
    expected = conv2d(pad(x, [1] * 4, mode="replicate"), kernel, layer.mix.bias, stride)
    torch.testing.assert_close(layer(x), expected, atol=1e-5, rtol=1e-4)


def test_akconv_interpolation_weights_sum_to_one_past_the_border():
    layer = AKConv(1, 1, bias=False)
    nn.init.normal_(layer.offset_bias, std=6)
    nn.init.ones_(layer.mix.weight)
    torch.testing.assert_close(layer(torch.ones(1, 1, 5, 7)), torch.full((1, 1, 5, 7), 5.0))


def test_akconv_keeps_its_coordinates_exact_under_autocast():
    layer = AKConv(1, 1, num_points=1, bias=False)
    nn.init.ones_(layer.mix.weight)
    stripes = (torch.arange(701) % 2).float().expand(1, 1, 2, -1)
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(layer(stripes).float(), stripes, atol=1e-3, rtol=0)


def test_a_parents_init_cfg_leaves_akconv_offsets_at_zero():
    parent = BaseModule(dict(type="Xavier", layer="Conv2d"))
    parent.block = ConvModule(4, 4, 3, padding=1, conv_cfg=dict(type="AKConv"))
    parent.init_weights()
    assert not parent.block.conv.offset_weight.any()


def test_akconv_refuses_a_convolution_that_would_shrink_the_map():
    with pytest.raises(ValueError, match="keeps the map's size"):
        AKConv(4, 4, 3, padding=0)


def test_msda_equals_a_loop_over_pixels():
    layer, x = MSDA(8), torch.randn(1, 8, 5, 6)
    heads = pad(layer.qkv(x)[0], [4] * 4).view(4, 3, 2, 13, 14)
    attended = torch.zeros(4, 2, 5, 6)
    for head, row, column in itertools.product(range(4), range(5), range(6)):
        query, keys, values = heads[head]
        step = head + 1
        ys, xs = zip(*itertools.product(*((at + 4 - step, at + 4, at + 4 + step) for at in (row, column))), strict=True)
        weights = (query[:, row + 4, column + 4] @ keys[:, ys, xs] / 2**0.5).softmax(0)
        attended[head, :, row, column] = values[:, ys, xs] @ weights
    torch.testing.assert_close(layer(x), layer.merge(attended.view(1, 8, 5, 6)))


@pytest.mark.parametrize("seed", range(6))
def test_msda_folds_into_equal_convolutions(seed):
    rng = random.Random(seed)
    dilations = rng.choices(range(1, 6), k=rng.randint(1, 4))
    channels = len(dilations) * rng.randint(1, 5)
    layer, x = MSDA(channels, dilations), 3 * torch.randn(2, channels, rng.randint(1, 12), rng.randint(1, 12))
    before = layer(x)
    assert fold(fold(layer)).folded is not None
    torch.testing.assert_close(layer(x), before, atol=1e-4, rtol=1e-4)


def test_srm_interleaves_its_branches():
    layer, x = SRM(8, 12, mid_channels=8).eval(), torch.randn(1, 8, 5, 5)
    torch.testing.assert_close(layer(x)[:, ::2], layer.separable(x))


@pytest.mark.parametrize(("groups", "identity"), [(1, False), (1, True), (2, True), (8, True)])
def test_repconv_folds_into_one_equal_convolution_once(groups, identity):
    layer, x = RepConv(8, groups, identity), torch.randn(4, 8, 7, 5) * 3 + 1
    for parameter in layer.parameters():
        nn.init.normal_(parameter)
    layer(x)
    expected = layer.eval()(x)
    torch.testing.assert_close(fold(fold(layer))(x), expected, atol=1e-4, rtol=1e-4)
    assert [type(branch) for branch in layer.branches] == [nn.Conv2d]


def test_stock_ghostnet_loads_timms_checkpoints(tmp_path):
    theirs, x = timm.create_model("ghostnet_100"), torch.randn(2, 3, 64, 96)
    theirs(x)
    torch.save(theirs.eval().state_dict(), tmp_path / "timm.pth")
    ours = GhostNet("stock", init_cfg=dict(type="Pretrained", checkpoint=str(tmp_path / "timm.pth")))
    ours.init_weights()
    expected = theirs.blocks[:9](theirs.act1(theirs.bn1(theirs.conv_stem(x))))
    torch.testing.assert_close(ours.eval()(x)[-1], expected)
