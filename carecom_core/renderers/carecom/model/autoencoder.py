"""The diffusers VAE, between pictures in [0, 1] and scaled latents."""

from __future__ import annotations

from functools import partial

import torch
from diffusers import AutoencoderKL
from torch import Tensor, nn

from carecom_core.renderers.carecom.model.architecture import (
    LATENT_CHANNELS,
    LATENT_SCALE,
    VAE,
    Architecture,
)
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
from carecom_core.renderers.carecom.model.naming import load_renamed, vae_name
from carecom_core.support.hardware import fast_layout


class Autoencoder(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        levels = len(architecture.vae_widths)
        self.vae = AutoencoderKL(
            down_block_types=("DownEncoderBlock2D",) * levels,
            up_block_types=("UpDecoderBlock2D",) * levels,
            block_out_channels=architecture.vae_widths,
            layers_per_block=architecture.vae_blocks,
            latent_channels=LATENT_CHANNELS,
        )

    @classmethod
    def load(cls, checkpoint: Checkpoint, dtype: torch.dtype) -> Autoencoder:
        with torch.device("meta"):
            model = cls(checkpoint.architecture)
        rename = partial(vae_name, checkpoint.architecture)
        load_renamed(model.vae, checkpoint, (VAE,), rename, dtype)
        model.vae.enable_slicing()  # One picture at a time, so that a batch takes no more memory.
        return model.to(memory_format=fast_layout(dtype))

    def encode(self, pictures: Tensor) -> Tensor:
        """The posterior's mean, as in the host."""
        mean: Tensor = self.vae.encode(self._cast(pictures * 2 - 1)).latent_dist.mean
        return mean.float() * LATENT_SCALE

    def decode(self, latents: Tensor) -> Tensor:
        """Not clamped."""
        pictures: Tensor = self.vae.decode(self._cast(latents / LATENT_SCALE)).sample
        return (pictures.float() + 1) / 2

    def _cast(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.vae.device, self.vae.dtype).contiguous()
