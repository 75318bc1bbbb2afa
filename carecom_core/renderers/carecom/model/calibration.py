"""GRFC and LRFC (CareCom, sections 3.2 and 3.3), and what the decoder is given."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from carecom_core.renderers.carecom.model.architecture import Architecture
from carecom_core.renderers.carecom.model.tokens import Tokens
from carecom_core.renderers.carecom.switches import Switches
from carecom_core.support.weights import load_strictly

Source = Literal["middle", "encoder"]
"""The paper's encoder features: the middle block's output, or the last encoder block's."""

UNTRAINED = (
    "the calibrators are untrained, so calibration changes nothing and this is plain "
    "multi-reference ObjectStitch; finetune, or load an adapter"
)


class Calibrator(nn.Module):
    """Equations 2 and 4: one head, no query projection, and a residual."""

    def __init__(self, encoder_width: int, feature_width: int) -> None:
        super().__init__()
        self.key = nn.Linear(encoder_width, feature_width, bias=False)
        self.value = nn.Linear(encoder_width, feature_width, bias=False)
        nn.init.zeros_(self.value.weight)

    def forward(self, features: Tensor, encoder_tokens: Tensor) -> Tensor:
        keys = linear(encoder_tokens, self.key.weight.to(features))
        values = linear(encoder_tokens, self.value.weight.to(features))
        attention = (features @ keys.mT * features.shape[-1] ** -0.5).softmax(dim=-1)
        return attention @ values + features


class Calibrators(nn.Module):
    def __init__(self, architecture: Architecture, source: Source = "middle") -> None:
        super().__init__()
        self.source = source
        self.grfc = Calibrator(architecture.unet_widths[-1], architecture.feature_width)
        self.lrfc = Calibrator(architecture.unet_widths[-1], architecture.feature_width)

    @classmethod
    def of(
        cls, architecture: Architecture, source: Source, tensors: Mapping[str, Tensor]
    ) -> Calibrators:
        with torch.device("meta"):
            calibrators = cls(architecture, source)
        load_strictly(calibrators, {name: t.float().clone() for name, t in tensors.items()})
        return calibrators.requires_grad_(False)

    @property
    def trained(self) -> bool:
        return bool(self.grfc.value.weight.any() or self.lrfc.value.weight.any())


class Calibration(nn.Module):
    """One step's work between the UNet's halves. Both bindings call this and nothing else."""

    def __init__(
        self, calibrators: Calibrators, projection: nn.Linear, switches: Switches = Switches()
    ) -> None:
        super().__init__()
        self.calibrators, self.projection, self.switches = calibrators, projection, switches

    def calibrate(self, tokens: Tokens, encoded: Tensor, middle: Tensor) -> Tokens:
        """Calibrated tokens, in fp32. A module that is off passes its tokens through.

        `encoded` and `middle` are the (B, C, h, w) input and output of the UNet's middle block.
        """
        features = middle if self.calibrators.source == "middle" else encoded
        encoder_tokens = features.flatten(2).mT.float()
        global_, local = tokens.global_.float(), tokens.local.float()
        return Tokens(
            self.calibrators.grfc(global_, encoder_tokens) if self.switches.grfc else global_,
            self.calibrators.lrfc(local, encoder_tokens) if self.switches.lrfc else local,
        )

    def project(self, calibrated: Tokens, like: Tensor) -> Tensor:
        """Calibrated tokens as context, on the device and in the precision of `like`."""
        weight, bias = self.projection.weight.to(like), self.projection.bias.to(like)
        return linear(calibrated.joined().to(like), weight, bias)

    def decoder_context(self, original: Tensor, calibrated: Tensor) -> Tensor:
        """What the decoder attends to, from the two sets of tokens (or of their keys or values)."""
        if not self.switches.calibrated:
            return original
        return (
            torch.cat([original, calibrated], dim=-2) if self.switches.uncalibrated else calibrated
        )
