"""Reference features, as the paper splits them."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from carecom_core.support.errors import UserError


@dataclass(frozen=True)
class Tokens:
    """Features of K views before ObjectStitch's projection. A kind left out has length 0."""

    global_: Tensor
    """(B, K, D)"""
    local: Tensor
    """(B, K * N, D)"""

    @classmethod
    def of(cls, features: Tensor, *, use_global: bool = True, use_local: bool = True) -> Tokens:
        """From the encoder's output, (B, K, 1 + N, D)."""
        if not (use_global or use_local):
            raise UserError("switch on the global tokens, the local tokens, or both")
        global_, local = features[:, :, 0], features[:, :, 1:].flatten(1, 2)
        return cls(global_ if use_global else global_[:, :0], local if use_local else local[:, :0])

    def joined(self) -> Tensor:
        """One sequence. Cross-attention does not depend on its order."""
        return torch.cat([self.global_, self.local], dim=1)
