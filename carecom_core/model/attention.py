"""Cross-attention for the diffusers UNet, doing no work twice."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from diffusers.models.attention_processor import Attention
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention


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


class CrossAttentionProcessor:
    def __call__(
        self, layer: Attention, hidden: Tensor, encoder_hidden_states: Context, **_: Any
    ) -> Tensor:
        context, count = encoder_hidden_states, len(encoder_hidden_states.references)
        rows = []
        if count:
            query, keys, values = (
                tensor.unflatten(-1, (layer.heads, -1)).transpose(1, 2)
                for tensor in (layer.to_q(hidden[:count]), *context.keys_and_values(layer))
            )
            attended = scaled_dot_product_attention(query, keys, values)
            rows.append(layer.to_out[0](attended.transpose(1, 2).flatten(2)))
        if len(hidden) > count:
            # A softmax over one token is 1 whatever the query, so the answer is a constant.
            constant = layer.to_out[0](layer.to_v(context.unconditional))
            rows.append(constant.expand(len(hidden) - count, hidden.shape[1], -1))
        return torch.cat(rows)
