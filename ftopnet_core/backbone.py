"""Frozen DINOv2, which can be made blind to chosen patches."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torchvision.transforms.v2.functional import normalize

from ftopnet_core.models import DINOV2

PATCH = 14
WIDTH = 384
IMAGENET_MEAN, IMAGENET_STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


class Backbone(nn.Module):
    def __init__(self, folder: Path | None = None, *, attends: bool = False) -> None:
        """Load from `folder` if it holds the model, else from Hugging Face or its cache.

        `attended` needs `attends`, which is slower.
        """
        from transformers import Dinov2Model

        super().__init__()
        with DINOV2.loading(folder) as found:
            self.dino = Dinov2Model.from_pretrained(
                found, attn_implementation="eager" if attends else "sdpa"
            )
        self.requires_grad_(False)

    def forward(self, pictures: Tensor, visible: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Class tokens (B, 384) and patch tokens (B, N, 384) of `pictures` (B, 3, H, W) in [0, 1].

        `visible` (B, N) lists the patches to keep. The others are dropped before the first
        attention layer, so nothing of what they show reaches the result.
        """
        pixels = normalize(pictures, IMAGENET_MEAN, IMAGENET_STD)
        tokens = self.dino.embeddings(pixels.to(self.dino.device, self.dino.dtype))
        if visible is not None:
            kept = tokens[:, 1:].take_along_dim(visible.to(tokens.device)[..., None], dim=1)
            tokens = torch.cat([tokens[:, :1], kept], dim=1)
        tokens = self.dino.layernorm(self.dino.encoder(tokens).last_hidden_state).float()
        return tokens[:, 0], tokens[:, 1:]

    def layered(self, picture: Tensor, layers: Sequence[int]) -> tuple[Tensor, Tensor]:
        """The last class token, and patch tokens (rows, columns, 384 for each of `layers`)."""
        pixels = normalize(picture[None], IMAGENET_MEAN, IMAGENET_STD)
        output = self.dino(pixels.to(self.dino.device, self.dino.dtype), output_hidden_states=True)
        tokens = torch.cat(
            [self.dino.layernorm(output.hidden_states[n][0]) for n in layers], dim=-1
        )
        rows, columns = (side // PATCH for side in picture.shape[1:])
        return output.last_hidden_state[0, 0], tokens[1:].view(rows, columns, -1)

    def attended(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        """Patch tokens (N, 384) of one picture, and the class token's last attention to each."""
        pixels = normalize(picture[None], IMAGENET_MEAN, IMAGENET_STD)
        output = self.dino(pixels.to(self.dino.device, self.dino.dtype), output_attentions=True)
        attention = output.attentions[-1][0, :, 0, 1:].float().mean(dim=0)
        return output.last_hidden_state[0, 1:].float(), attention
