"""Frozen DINOv2, which can be made blind to chosen patches."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torchvision.transforms.v2.functional import normalize

from ftopnet_core.support.errors import UserError

REPOSITORY = "facebook/dinov2-small"
PATCH = 14
WIDTH = 384
IMAGENET_MEAN, IMAGENET_STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


class Backbone(nn.Module):
    def __init__(self, folder: Path | None = None) -> None:
        """Load from `folder` if it holds the model, else from Hugging Face or its cache."""
        from transformers import Dinov2Model

        super().__init__()
        try:
            found = _locate(folder)
            with _without_progress_bar():
                self.dino = Dinov2Model.from_pretrained(found).requires_grad_(False)
        except (OSError, SafetensorError) as error:
            where = folder or "a folder, and name that folder with --dinov2"
            raise UserError(
                f"DINOv2 could not be loaded. Download config.json and model.safetensors from "
                f"https://huggingface.co/{REPOSITORY} and put them in {where}"
            ) from error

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


@contextmanager
def _without_progress_bar() -> Iterator[None]:
    """transformers draws one for a load that takes milliseconds."""
    from transformers.utils import logging

    shown = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if shown:
            logging.enable_progress_bar()


def _locate(folder: Path | None) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if folder and (folder / "model.safetensors").is_file():
        return folder
    for name in ("config.json", "model.safetensors"):
        cached = try_to_load_from_cache(REPOSITORY, name)
        path = cached if isinstance(cached, str) else hf_hub_download(REPOSITORY, name)
    return Path(path).parent
