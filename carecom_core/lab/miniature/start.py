"""Fresh networks, set up so that they train in minutes on a CPU."""

import torch
from torch import nn

from carecom_core.renderers.carecom.model.architecture import LATENT_SCALE, Architecture
from carecom_core.renderers.carecom.model.autoencoder import Autoencoder
from carecom_core.renderers.carecom.model.calibrated_unet import CalibratedUNet, build_unet

CARRIER = 2.0


def fresh_denoiser(architecture: Architecture) -> CalibratedUNet:
    denoiser = CalibratedUNet(build_unet(architecture)).to(memory_format=torch.channels_last)
    _prepare(denoiser, silenced=("conv2", "proj_out", "conv_out"))
    return denoiser


@torch.no_grad()
def fresh_autoencoder(architecture: Architecture) -> Autoencoder:
    """A VAE that starts out nearly linear."""
    model = Autoencoder(architecture).to(memory_format=torch.channels_last)
    _prepare(model, silenced=("conv2", "to_out.0"))
    vae = model.vae
    for name, layer in vae.named_modules():
        if name.endswith(("samplers.0.conv", "quant_conv")):
            nn.init.dirac_(layer.weight)
            layer.bias.zero_()
    vae.quant_conv.weight /= LATENT_SCALE / 2
    vae.post_quant_conv.weight *= LATENT_SCALE
    # Each half ends in a group norm, which would erase the picture's mean colour. A large constant
    # in one channel of each three fixes the group's scale, and lets the other two pass.
    ends = (vae.encoder, vae.encoder.mid_block), (vae.decoder, vae.decoder.up_blocks[-1])
    for half, last in ends:
        last.resnets[-1].conv2.bias[::3] = CARRIER
        half.conv_norm_out.bias.fill_(0.5**0.5)
        half.conv_norm_out.weight[::3] = half.conv_norm_out.bias[::3] = 0
    return model


def _prepare(model: nn.Module, silenced: tuple[str, ...]) -> None:
    """Start each residual branch at zero."""
    for name, layer in model.named_modules():
        if name.endswith(silenced):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)
        if isinstance(layer, nn.GroupNorm):  # Slow on channels-last tensors with narrow groups.
            layer.register_forward_pre_hook(lambda _, inputs: inputs[0].contiguous())
