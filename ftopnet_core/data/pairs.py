"""What FTOPNet trains on, whatever the data set."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor

from ftopnet_core.support.loop import Step


class Pairs(NamedTuple):
    foregrounds: Tensor
    """(B, 3, size, size), letterboxed; or a profile's numbers."""
    backgrounds: Tensor
    """(B, 3, size, size), squashed; or the reader's tokens."""
    boxes: Tensor
    """(B, K, 4)"""
    reasonable: Tensor
    """(B,): false where the boxes show what to avoid."""


PairSource = Callable[[Step, int, int], Pairs]
"""From a step, the pictures' size and the number of pairs."""
