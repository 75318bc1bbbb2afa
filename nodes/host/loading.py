"""A checkpoint as the host's own MODEL and VAE, with our encoder."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import comfy.model_management as management
import comfy.model_patcher
import comfy.sd
import comfy.supported_models
from comfy.cli_args import args as launch_flags
from comfy.model_patcher import ModelPatcher
from torch import nn

from carecom_core.renderers.carecom.model.architecture import (
    INPUT_CHANNELS,
    LATENT_CHANNELS,
    UNET,
    VAE,
    Architecture,
)
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
from carecom_core.support.errors import about
from carecom_core.support.hardware import compute_dtype, fast_layout, wide_range_dtype
from carecom_core.support.weights import require_shapes, shapes_of

from .binding import Binding, bind
from .memory import hosted_dtype
from .references import Encoder


def load_all(checkpoint: Checkpoint, precision: str) -> tuple[ModelPatcher, comfy.sd.VAE, Encoder]:
    if launch_flags.force_fp32 or launch_flags.fp32_unet:
        precision = "fp32" if precision == "auto" else precision
    model = load_model(checkpoint, precision)
    return (
        model,
        load_vae(checkpoint, precision),
        Encoder(checkpoint, hosted_dtype(precision)),
    )


def load_model(
    checkpoint: Checkpoint, precision: str, *, disable_dynamic: bool = False
) -> ModelPatcher:
    device = management.get_torch_device()
    config = comfy.supported_models.SD15(_unet_config(checkpoint.architecture))
    config.unet_config["num_heads"] = checkpoint.architecture.stated.unet_heads
    if precision == "auto" and device.type != "cpu":
        dtype = management.unet_dtype(device, supported_dtypes=config.supported_inference_dtypes)
        config.set_inference_dtype(dtype, management.unet_manual_cast(dtype, device))
    else:  # The host would compute in fp32 on any CPU, even one with native bf16.
        config.set_inference_dtype(dtype := compute_dtype(device, precision), None)
    model = config.get_model({}, device=management.unet_offload_device())
    tensors = checkpoint.read(UNET, dtype)
    with about(checkpoint.path):
        require_shapes(_expected_shapes(model.diffusion_model), shapes_of(tensors))
    model.load_model_weights(tensors, assign=True)
    if device.type == "cpu":
        model.diffusion_model.to(memory_format=fast_layout(dtype))
    kind = ModelPatcher if disable_dynamic else comfy.model_patcher.CoreModelPatcher
    patcher = kind(model, load_device=device, offload_device=management.unet_offload_device())
    patcher.cached_patcher_init = load_model, (checkpoint, precision)
    bind(patcher, Binding(checkpoint, precision))
    return patcher


def load_vae(checkpoint: Checkpoint, precision: str) -> comfy.sd.VAE:
    architecture, device = checkpoint.architecture, management.vae_device()
    widths = architecture.vae_widths
    layout = {
        "double_z": True,
        "z_channels": LATENT_CHANNELS,
        "resolution": 256,
        "in_channels": 3,
        "out_ch": 3,
        "ch": widths[0],
        "ch_mult": [width // widths[0] for width in widths],
        "num_res_blocks": architecture.vae_blocks,
        "attn_resolutions": [],
    }
    own_choice = (precision != "auto" or device.type == "cpu") and not launch_flags.fp32_vae
    tensors = checkpoint.read(VAE)
    vae = comfy.sd.VAE(
        sd=tensors,
        config={"params": {"embed_dim": LATENT_CHANNELS, "ddconfig": layout}},
        dtype=wide_range_dtype(device, precision) if own_choice else None,
    )
    with about(checkpoint.path):
        require_shapes(shapes_of(vae.first_stage_model.state_dict()), shapes_of(tensors))
    if device.type == "cpu":
        vae.first_stage_model.to(memory_format=fast_layout(vae.vae_dtype))
    vae.downscale_ratio = vae.upscale_ratio = architecture.downscale
    return vae


def _expected_shapes(module: nn.Module) -> dict[str, Sequence[int]]:
    """With dynamic VRAM, the host's linear layers have no parameters until they are loaded."""
    shapes = shapes_of(module.state_dict())
    for name, layer in module.named_modules():
        if isinstance(layer, nn.Linear):
            shapes[f"{name}.weight"] = layer.out_features, layer.in_features
            if getattr(layer, "comfy_need_lazy_init_bias", False):
                shapes[f"{name}.bias"] = (layer.out_features,)
    return shapes


def _unet_config(architecture: Architecture) -> dict[str, Any]:
    widths, blocks = architecture.unet_widths, architecture.unet_blocks
    depths = [int(attends) for attends in architecture.unet_attention]
    return {
        "image_size": 32,
        "in_channels": INPUT_CHANNELS,
        "out_channels": LATENT_CHANNELS,
        "model_channels": widths[0],
        "channel_mult": [width // widths[0] for width in widths],
        "num_res_blocks": [blocks] * len(widths),
        "transformer_depth": [depth for depth in depths for _ in range(blocks)],
        "transformer_depth_middle": 1,
        "transformer_depth_output": [depth for depth in depths for _ in range(blocks + 1)],
        "context_dim": architecture.context_width,
        "use_spatial_transformer": True,
        "use_linear_in_transformer": False,
        "adm_in_channels": None,
        "legacy": False,
    }
