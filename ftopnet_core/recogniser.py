"""What kind of thing a cut-out shows, by zero-shot CLIP."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from ftopnet_core import clip
from ftopnet_core.geometry import letterbox
from ftopnet_core.kinds import Kind
from ftopnet_core.support.hardware import best_device, compute_dtype

PROMPTS = "a product photo of {}", "a photo of {}, isolated on a white background"
MARGIN = 14
"""Pixels of white around the cut-out, as a packshot has."""


@dataclass(frozen=True)
class Kinds:
    kinds: list[Kind]
    vectors: Tensor
    """Of their names. They are stored, because CLIP's text tower would take seconds."""

    @classmethod
    def embedded(cls, kinds: list[Kind], folder: Path | None = None) -> Kinds:
        texts = [prompt.format(each.kind) for each in kinds for prompt in PROMPTS]
        vectors = clip.embed_texts(texts, folder).view(len(kinds), len(PROMPTS), -1)
        return cls(kinds, normalize(vectors.sum(dim=1), dim=-1))


class Recogniser(nn.Module):
    def __init__(self, kinds: Kinds, folder: Path | None = None) -> None:
        super().__init__()
        self.kinds, self.tower = kinds, clip.PictureTower(folder)

    def fastest(self) -> Recogniser:
        return self.to(best_device(), compute_dtype(best_device()))

    @torch.no_grad()
    def forward(self, cutout: Tensor) -> dict[Kind, float]:
        """A belief in each kind. `cutout` is RGBA (4, H, W), cropped to the product."""
        picture = pad(letterbox(cutout, clip.SIDE - 2 * MARGIN, grey=1.0), (MARGIN,) * 4, value=1.0)
        logits = clip.TEMPERATURE * self.kinds.vectors @ self.tower(picture[None])[0].cpu()
        return dict(zip(self.kinds.kinds, logits.softmax(dim=0).tolist(), strict=True))
