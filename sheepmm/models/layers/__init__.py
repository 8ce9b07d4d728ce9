"""Blocks that keep or shrink one feature map."""

from sheepmm.models.layers.akconv import AKConv
from sheepmm.models.layers.eblock import ECA, EBlock, EBottleneck
from sheepmm.models.layers.folding import fold
from sheepmm.models.layers.msda import MSDA
from sheepmm.models.layers.repconv import RepConv
from sheepmm.models.layers.srm import SRM

__all__ = ["ECA", "MSDA", "SRM", "AKConv", "EBlock", "EBottleneck", "RepConv", "fold"]
