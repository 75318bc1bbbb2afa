"""Attention for the diffusers UNet, doing no work twice."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from diffusers.models.attention_processor import Attention
from torch import Tensor

from carecom_core.renderers.carecom.model.kernel import attend


@dataclass(frozen=True)
class Context:
    """What a batch attends to: its first rows to their references, any others to one token."""

    references: Tensor
    """(B, T, C)"""
    unconditional: Tensor
    """(1, 1, C)"""
    calibrated: Tensor | None = None
    join: Callable[[Tensor, Tensor], Tensor] | None = None
    """Combines the references' keys, or values, with those of the calibrated tokens."""
    cache: dict[Attention, tuple[Tensor, Tensor]] = field(default_factory=dict)
    """The references' keys and values by layer, which are the same at every step."""

    def keys_and_values(self, layer: Attention) -> tuple[Tensor, Tensor]:
        if layer not in self.cache:
            self.cache[layer] = layer.to_k(self.references), layer.to_v(self.references)
        keys, values = self.cache[layer]
        if self.calibrated is None or self.join is None:
            return keys, values
        return (
            self.join(keys, layer.to_k(self.calibrated)),
            self.join(values, layer.to_v(self.calibrated)),
        )


class SelfAttentionProcessor:
    def __call__(self, layer: Attention, hidden: Tensor, **_: Any) -> Tensor:
        # The two guidance branches are the same until the first cross-attention. On a GPU, looking
        # would cost more than it saves.
        half = len(hidden) // 2
        if (
            hidden.is_cpu
            and not torch.is_grad_enabled()
            and torch.equal(hidden[:half], hidden[half:])
        ):
            return self(layer, hidden[:half]).repeat(2, 1, 1)
        projected = layer.to_q(hidden), layer.to_k(hidden), layer.to_v(hidden)
        return layer.to_out[0](attend(*projected, layer.heads))


class CrossAttentionProcessor:
    def __call__(
        self, layer: Attention, hidden: Tensor, encoder_hidden_states: Context, **_: Any
    ) -> Tensor:
        context, count = encoder_hidden_states, len(encoder_hidden_states.references)
        rows = []
        if count:
            attended = attend(
                layer.to_q(hidden[:count]), *context.keys_and_values(layer), layer.heads
            )
            rows.append(layer.to_out[0](attended))
        if len(hidden) > count:
            # A softmax over one token is 1 whatever the query, so the answer is a constant.
            constant = layer.to_out[0](layer.to_v(context.unconditional))
            rows.append(constant.expand(len(hidden) - count, hidden.shape[1], -1))
        return torch.cat(rows)
