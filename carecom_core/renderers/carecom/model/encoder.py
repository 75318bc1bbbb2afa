"""The foreground encoder: CLIP's vision tower, ObjectStitch's mapper and its projection."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from carecom_core.imaging.pixels import Array
from carecom_core.imaging.tensors import to_batch
from carecom_core.products.product import View
from carecom_core.renderers.carecom.model.architecture import (
    ENCODER,
    PROJECTION,
    TOWER,
    UNCONDITIONAL,
    Architecture,
)
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
from carecom_core.renderers.carecom.model.naming import load_renamed
from carecom_core.renderers.carecom.model.reference import prepare_reference
from carecom_core.renderers.carecom.model.tokens import Tokens

CLIP_MEAN = (0.48145466, 0.4578275, 0.40821073)
CLIP_STD = (0.26862954, 0.26130258, 0.27577711)
VIEWS_AT_ONCE = 8


class ForegroundEncoder(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        from transformers import CLIPVisionConfig, CLIPVisionModel

        super().__init__()
        width = architecture.feature_width
        self.reference_size = architecture.reference_size
        clip = CLIPVisionModel(
            CLIPVisionConfig(
                hidden_size=width,
                intermediate_size=architecture.tower_mlp,
                num_hidden_layers=architecture.tower_layers,
                num_attention_heads=architecture.stated.tower_heads,
                image_size=architecture.reference_size,
                patch_size=architecture.patch,
                hidden_act="quick_gelu",
            )
        )
        self.tower = getattr(clip, "vision_model", clip)  # transformers 4 nests it; 5 does not.
        embeddings = self.tower.embeddings
        embeddings.position_ids = torch.arange(embeddings.num_positions, device="cpu")[None]
        self.mapper = nn.Sequential(
            *(MapperBlock(width) for _ in range(architecture.mapper_layers))
        )
        self.final_ln = nn.LayerNorm(width)
        self.proj_out = nn.Linear(width, architecture.context_width)
        self.learnable_vector = nn.Parameter(torch.randn(1, 1, architecture.context_width))

    @classmethod
    def load(cls, checkpoint: Checkpoint, dtype: torch.dtype) -> ForegroundEncoder:
        with torch.device("meta"):
            encoder = cls(checkpoint.architecture)
        load_renamed(encoder, checkpoint, (ENCODER, PROJECTION, UNCONDITIONAL), encoder_name, dtype)
        return encoder

    def forward(self, references: Tensor) -> Tensor:
        """Features (K, 1 + N, D) of prepared references, (K, 3, S, S) in [0, 1]."""
        mean, std = (references.new_tensor(v)[:, None, None] for v in (CLIP_MEAN, CLIP_STD))
        pixels = ((references - mean) / std).to(self.learnable_vector)
        hidden = self.tower(pixel_values=pixels).last_hidden_state
        # CLIP itself normalises the class token alone; ObjectStitch normalises all of them.
        features: Tensor = self.final_ln(self.mapper(self.tower.post_layernorm(hidden)))
        return features

    def prepare(self, views: Iterable[View]) -> list[Array]:
        return [prepare_reference(view, self.reference_size) for view in views]

    @torch.no_grad()
    def encode(self, references: list[Array]) -> Tensor:
        """As `forward`, for what `prepare` gives, in bounded memory."""
        return torch.cat([self(some) for some in to_batch(references).split(VIEWS_AT_ONCE)]).float()

    def project(self, tokens: Tokens) -> Tensor:
        """What the UNet attends to, on this module's device and in its precision."""
        return self.proj_out(tokens.joined().to(self.learnable_vector))


class MapperBlock(nn.Module):
    """A pre-norm transformer block with a single head."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.ln_1, self.ln_2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attn = nn.ModuleDict(
            {"c_qkv": nn.Linear(width, 3 * width), "c_proj": nn.Linear(width, width)}
        )
        self.mlp = nn.Sequential(
            OrderedDict(
                c_fc=nn.Linear(width, 4 * width), gelu=nn.GELU(), c_proj=nn.Linear(4 * width, width)
            )
        )

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.attn["c_qkv"](self.ln_1(tokens))[:, None].chunk(3, dim=-1)
        tokens = tokens + self.attn["c_proj"](scaled_dot_product_attention(query, key, value)[:, 0])
        return tokens + self.mlp(self.ln_2(tokens))


def encoder_name(name: str) -> str:
    """A `ForegroundEncoder` parameter's name in the checkpoint."""
    if name.startswith("tower."):
        return TOWER + name.removeprefix("tower.")
    if name.startswith("mapper."):
        return ENCODER + name.replace("mapper.", "mapper.resblocks.")
    return ENCODER + name if name.startswith("final_ln.") else name
