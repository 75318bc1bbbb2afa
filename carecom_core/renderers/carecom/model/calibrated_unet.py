"""The binding to the diffusers UNet: its two halves, with calibration between them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import torch
from diffusers import UNet2DConditionModel
from torch import Tensor, nn

from carecom_core.renderers.carecom.model.architecture import (
    INPUT_CHANNELS,
    LATENT_CHANNELS,
    UNET,
    Architecture,
)
from carecom_core.renderers.carecom.model.attention import (
    Context,
    CrossAttentionProcessor,
    SelfAttentionProcessor,
)
from carecom_core.renderers.carecom.model.calibration import Calibration
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
from carecom_core.renderers.carecom.model.naming import load_renamed, unet_name
from carecom_core.renderers.carecom.model.tokens import Tokens
from carecom_core.support.hardware import fast_layout


@dataclass(frozen=True)
class Prediction:
    noise: Tensor
    calibrated: Tokens | None


def build_unet(architecture: Architecture) -> UNet2DConditionModel:
    """A stock diffusers UNet of the checkpoint's sizes."""
    kinds = ["CrossAttn" if attends else "" for attends in architecture.unet_attention]
    return UNet2DConditionModel(
        in_channels=INPUT_CHANNELS,
        out_channels=LATENT_CHANNELS,
        down_block_types=tuple(f"{kind}DownBlock2D" for kind in kinds),
        up_block_types=tuple(f"{kind}UpBlock2D" for kind in reversed(kinds)),
        block_out_channels=architecture.unet_widths,
        layers_per_block=architecture.unet_blocks,
        cross_attention_dim=architecture.context_width,
        attention_head_dim=architecture.stated.unet_heads,  # diffusers reads this as a count.
    )


def load_unet(checkpoint: Checkpoint, dtype: torch.dtype) -> UNet2DConditionModel:
    with torch.device("meta"):
        unet = build_unet(checkpoint.architecture)
    load_renamed(unet, checkpoint, (UNET,), partial(unet_name, checkpoint.architecture), dtype)
    return unet


class CalibratedUNet(nn.Module):
    def __init__(self, unet: UNet2DConditionModel) -> None:
        super().__init__()
        self.unet = unet.to(memory_format=fast_layout(unet.dtype))
        for name, module in unet.named_modules():
            if name.endswith("attn1"):
                module.set_processor(SelfAttentionProcessor())
            elif name.endswith("attn2"):
                module.set_processor(CrossAttentionProcessor())

    def forward(
        self,
        inputs: Tensor,
        timesteps: Tensor,
        context: Context,
        tokens: Tokens,
        calibration: Calibration | None = None,
    ) -> Prediction:
        """Predict the noise in `inputs` (B, 9, h, w). Rows past the references' are unconditional."""
        unet, count = self.unet, len(context.references)
        hidden = inputs.to(unet.device, unet.dtype).contiguous()
        time = unet.time_embedding(unet.time_proj(timesteps.to(unet.device)).to(unet.dtype))

        hidden = unet.conv_in(hidden)
        skips = [hidden]
        for block in unet.down_blocks:
            hidden, outputs = block(hidden, time, **_attending(block, context))
            skips += outputs
        hidden = unet.mid_block(hidden, time, encoder_hidden_states=context)

        calibrated = None
        if calibration and count:
            calibrated = calibration.calibrate(tokens, skips[-1][:count], hidden[:count])
            projected = calibration.project(calibrated, context.references)
            context = replace(context, calibrated=projected, join=calibration.decoder_context)

        for block in unet.up_blocks:
            skips, taken = skips[: -len(block.resnets)], skips[-len(block.resnets) :]
            hidden = block(hidden, tuple(taken), time, **_attending(block, context))
        noise = unet.conv_out(unet.conv_act(unet.conv_norm_out(hidden)))
        return Prediction(noise.float(), calibrated)


def _attending(block: nn.Module, context: Context) -> dict[str, Context]:
    return {"encoder_hidden_states": context} if hasattr(block, "attentions") else {}
