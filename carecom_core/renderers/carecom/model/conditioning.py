"""The UNet's five conditioning channels."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import interpolate


def scene_channels(window: Tensor, mask: Tensor, encode: Callable[[Tensor], Tensor]) -> Tensor:
    """The erased background's latent, then 1 - mask: the order that the checkpoint needs.

    `window` is (B, 3, H, W) in [0, 1] and `mask` (B, 1, H, W), 1 inside the box. `encode` maps
    such pictures to scaled latents.
    """
    latent = encode(window * (1 - mask) + 0.5 * mask)
    kept = interpolate(1 - mask, latent.shape[-2:], mode="nearest")
    return torch.cat([latent, kept.to(latent)], dim=1)
