"""diffusers' parameter names in the checkpoint's terms.

The map goes this way so that one function serves loading, saving and adapters.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from carecom_core.renderers.carecom.model.architecture import UNET, VAE, Architecture
from carecom_core.support.errors import about
from carecom_core.support.weights import require_shapes

if TYPE_CHECKING:
    from carecom_core.renderers.carecom.model.checkpoint import Checkpoint

Rename = Callable[[str], str]

_UNET_RESNET = {
    "norm1": "in_layers.0",
    "conv1": "in_layers.2",
    "time_emb_proj": "emb_layers.1",
    "norm2": "out_layers.0",
    "conv2": "out_layers.3",
    "conv_shortcut": "skip_connection",
}
_UNET_ENDS = {
    "conv_in": "input_blocks.0.0",
    "time_embedding.linear_1": "time_embed.0",
    "time_embedding.linear_2": "time_embed.2",
    "conv_norm_out": "out.0",
    "conv_out": "out.2",
}
_VAE_WORDS = {
    "mid_block.resnets.0": "mid.block_1",
    "mid_block.resnets.1": "mid.block_2",
    "mid_block.attentions.0": "mid.attn_1",
    "down_blocks": "down",
    "resnets": "block",
    "downsamplers.0": "downsample",
    "upsamplers.0": "upsample",
    "conv_shortcut": "nin_shortcut",
    "conv_norm_out": "norm_out",
    "group_norm": "norm",
    "to_out.0": "proj_out",
    ".to_": ".",
}
_BLOCK = re.compile(r"(down|mid|up)_blocks?\.(?:(\d+)\.)?([a-z]+)\.(\d+)\.(.+)")


def unet_name(architecture: Architecture, name: str) -> str:
    match = _BLOCK.fullmatch(name)
    if not match:
        module, _, leaf = name.rpartition(".")
        return f"{UNET}{_UNET_ENDS[module]}.{leaf}"
    side, level, kind, index, rest = match[1], int(match[2] or 0), match[3], int(match[4]), match[5]
    if kind == "resnets":
        layer, _, leaf = rest.partition(".")
        rest = f"{_UNET_RESNET[layer]}.{leaf}"
    stride, slot = architecture.unet_blocks + 1, int(kind == "attentions")
    if side == "mid":
        return f"{UNET}middle_block.{2 * index + slot}.{rest}"
    if kind == "downsamplers":
        return f"{UNET}input_blocks.{(level + 1) * stride}.0.{rest.replace('conv', 'op')}"
    if kind == "upsamplers":
        index, slot = stride - 1, 1 + architecture.unet_attention[-1 - level]
    if side == "down":
        return f"{UNET}input_blocks.{1 + level * stride + index}.{slot}.{rest}"
    return f"{UNET}output_blocks.{level * stride + index}.{slot}.{rest}"


def vae_name(architecture: Architecture, name: str) -> str:
    last = len(architecture.vae_widths) - 1
    name = re.sub(r"up_blocks\.(\d+)", lambda match: f"up.{last - int(match[1])}", name)
    for word, stored in _VAE_WORDS.items():
        name = name.replace(word, stored)
    return VAE + name


def stored_tensors(module: nn.Module, rename: Rename) -> dict[str, Tensor]:
    """A module's parameters with the checkpoint's names and shapes."""
    tensors = {rename(name): tensor for name, tensor in module.state_dict().items()}
    # The VAE's attention is linear layers in diffusers and 1 x 1 convolutions in the file.
    return {
        name: tensor[..., None, None] if ".mid.attn_1." in name and tensor.ndim == 2 else tensor
        for name, tensor in tensors.items()
    }


def load_renamed(
    module: nn.Module,
    checkpoint: Checkpoint,
    prefixes: tuple[str, ...],
    rename: Rename,
    dtype: torch.dtype,
) -> None:
    """Fill a module built on the meta device, strictly and straight into `dtype`, and freeze it."""
    with about(checkpoint.path):
        require_shapes(
            {name: tensor.shape for name, tensor in stored_tensors(module, rename).items()},
            {name: shape for name, shape in checkpoint.shapes.items() if name.startswith(prefixes)},
        )
    own = {rename(name): (name, tensor.shape) for name, tensor in module.state_dict().items()}
    tensors = {
        own[stored][0]: tensor.reshape(own[stored][1]).to(dtype, copy=True)
        for stored, tensor in checkpoint.stream(own)
    }
    module.load_state_dict(tensors, assign=True)
    module.eval().requires_grad_(False)
