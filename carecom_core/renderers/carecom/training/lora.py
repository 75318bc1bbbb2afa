"""A LoRA on the diffusers UNet's attention layers, through peft."""

from collections.abc import Mapping

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn

from carecom_core.renderers.carecom.model.architecture import Architecture
from carecom_core.renderers.carecom.model.naming import unet_name

Pairs = Mapping[str, tuple[Tensor, Tensor]]


def add_lora(
    unet: nn.Module, architecture: Architecture, rank: int, seed: int, start: Pairs
) -> Pairs:
    """The trainable (down, up) pairs, in fp32, by the checkpoint's layer names."""
    rank = next((len(down) for down, _ in start.values()), rank)
    config = LoraConfig(
        r=rank, lora_alpha=rank, target_modules=["to_q", "to_k", "to_v", "to_out.0"]
    )
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        inject_adapter_in_model(config, unet)
    pairs = {}
    for name, layer in unet.named_modules():
        if isinstance(layer, LoraLayer):
            layer.cast_input_dtype_enabled = False  # Autocast would only cast it back.
            pair = layer.lora_A["default"].float().weight, layer.lora_B["default"].float().weight
            pairs[unet_name(architecture, name)] = pair
    with torch.no_grad():
        for name, given in start.items():
            for parameter, values in zip(pairs[name], given, strict=True):
                parameter.copy_(values)
    return pairs
