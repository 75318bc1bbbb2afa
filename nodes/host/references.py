"""The foreground encoder in the host, and the conditioning that it leads to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import comfy.sd
import torch
from comfy.conds import CONDRegular
from comfy.model_patcher import ModelPatcher
from torch import Tensor

from carecom_core.imaging.pixels import Array
from carecom_core.products.product import Product
from carecom_core.renderers.carecom.model.architecture import LATENT_CHANNELS, LATENT_SCALE
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
from carecom_core.renderers.carecom.model.conditioning import scene_channels
from carecom_core.renderers.carecom.model.encoder import ForegroundEncoder
from carecom_core.renderers.carecom.model.tokens import Tokens

from . import memory
from .binding import GLOBAL, LOCAL

Conditioning = list[list[Any]]


class Encoder:
    def __init__(self, base: Checkpoint, dtype: torch.dtype) -> None:
        self.patcher: ModelPatcher = memory.patcher_for(ForegroundEncoder.load(base, dtype))

    def prepare(self, product: Product) -> list[Array]:
        return self.patcher.model.prepare(product.views)

    def features(self, prepared: list[Array]) -> Tensor:
        memory.load(self.patcher)
        features: Tensor = self.patcher.model.encode(prepared)
        return features.cpu()

    def encode_product(self, product: Product) -> Encoded:
        return self.encode(self.prepare(product))

    def encode(self, prepared: list[Array], **kinds: bool) -> Encoded:
        tokens, module = Tokens.of(self.features(prepared)[None], **kinds), self.patcher.model
        return Encoded(
            tokens,
            module.project(tokens).float().cpu(),
            module.learnable_vector.to("cpu", torch.float32, copy=True),
        )


@dataclass(frozen=True)
class Encoded:
    tokens: Tokens
    context: Tensor
    unconditional: Tensor

    @classmethod
    def joined(cls, parts: Sequence[Encoded]) -> Encoded:
        """A batch, from products with equally many views."""
        rows = ((part.tokens.global_, part.tokens.local, part.context) for part in parts)
        global_, local, context = map(torch.cat, zip(*rows, strict=True))
        return cls(Tokens(global_, local), context, parts[0].unconditional)

    def conditioning(
        self, vae: comfy.sd.VAE, window: Tensor, mask: Tensor
    ) -> tuple[Conditioning, Conditioning, Tensor]:
        """Positive, negative and an empty latent, for a window (B, 3, H, W) and its box mask."""
        scene = scene_channels(window, mask, lambda x: vae.encode(x.movedim(1, -1)) * LATENT_SCALE)
        # The host's own inpainting keys would give another channel order and mask polarity.
        shared = {"noise_concat": scene}
        features = {GLOBAL: CONDRegular(self.tokens.global_), LOCAL: CONDRegular(self.tokens.local)}
        return (
            [[self.context, shared | {"model_conds": features}]],
            [[self.unconditional, shared]],
            torch.zeros_like(scene[:, :LATENT_CHANNELS]),
        )


@dataclass(frozen=True)
class References:
    """What Encode References gives."""

    product: Product
    encoded: Encoded
    encoder: Encoder
