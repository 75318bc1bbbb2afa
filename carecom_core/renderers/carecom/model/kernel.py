"""Attention for both UNets, by whichever way is fastest on the hardware."""

from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from torch.utils.checkpoint import checkpoint

from carecom_core.support.hardware import cpu_has

SCORES_AT_ONCE = 2**21
"""Few enough to stay in the CPU's cache."""


def attend(query: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
    """Multi-head attention on (B, T, heads * width) tensors."""
    query, keys, values = (
        t.unflatten(-1, (heads, -1)).transpose(1, 2) for t in (query, keys, values)
    )
    large = query.shape[2] * keys.shape[2] > SCORES_AT_ONCE // 8
    kernel = _in_blocks if large and _fused_is_slow(query) else scaled_dot_product_attention
    return kernel(query, keys, values).transpose(1, 2).flatten(2)


def _fused_is_slow(query: Tensor) -> bool:
    """Without AMX, torch's fused kernel for bf16 is over twice as slow as plain products."""
    return query.is_cpu and query.dtype == torch.bfloat16 and not cpu_has("amx_bf16")


def _in_blocks(query: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    # Training computes the scores again for the backward pass: kept, they would take gigabytes.
    one = partial(checkpoint, _head, use_reentrant=False) if torch.is_grad_enabled() else _head
    scaled = query * query.shape[-1] ** -0.5
    heads = zip(*(t.flatten(0, 1).contiguous() for t in (scaled, keys, values)), strict=True)
    return torch.stack([one(*head) for head in heads]).view(query.shape)


def _head(query: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    blocks = query.split(max(1, SCORES_AT_ONCE // len(keys)))
    return torch.cat([(block @ keys.T).softmax(dim=-1) @ values for block in blocks])
