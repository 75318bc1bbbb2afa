"""FTOPNet's sizes, and the paper's ablations."""

from dataclasses import dataclass
from typing import Literal

Background = Literal["bfem", "resnet18", "pyconv", "convnext", "vit", "dinov2"]
Foreground = Literal["resnet18", "profile"]
Output = Literal["add", "simple", "hybrid", "concat"]


@dataclass(frozen=True)
class Config:
    size: int = 256
    """The side of both input pictures; a multiple of 32."""
    embedding: int = 512
    foreground_width: int = 96
    background_width: int = 192
    background_tokens: int = 196
    depth: int = 2
    """Layers in each transformer."""
    noise: int = 3
    background: Background = "bfem"
    """Table 2."""
    output: Output = "add"
    """Table 7."""
    foreground: Foreground = "resnet18"
    """`profile` is not in the paper: the product as its size, its shape and its home."""


@dataclass(frozen=True)
class Losses:
    draws: int = 4
    """Z, in Table 3."""
    real_fusion: bool = True
    """With `fake_fusion`, Table 5: whether equations 7 and 8 have their fused terms."""
    fake_fusion: bool = True
    alpha: float = 0.9
    beta: float = 0.9
    diversity: float = 0.3
    """Lambda, in Table 6; 0 removes the loss, as in Table 5."""
    matching: float = 0.0
    """Not in the paper: pulls the nearest draw towards each reasonable placement."""
    nearness: float = 0.0
    """Nor is this: pulls each draw towards the nearest reasonable placement."""
