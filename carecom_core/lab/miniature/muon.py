"""Muon (Jordan et al., 2024), which trains a small network from nothing in fewer steps than Adam.

torch's own takes no convolutions, and always computes in bf16, which many CPUs only emulate.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from carecom_core.support.hardware import wide_range_dtype
from carecom_core.support.loop import Optimiser
from carecom_core.support.team import Team

MOMENTUM = 0.95
WEIGHT_DECAY = 0.05
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
"""The published quintic, which drives every singular value towards 1."""
ITERATIONS = 5
ADAMS_STEP = 0.2
"""The root mean square of a typical Adam update. Matching it lets both share one rate."""
NARROWEST = 16
"""Thinner layers, such as the first and the last, are left to Adam."""


class Muon(Optimiser):
    """Orthogonalised momentum for the hidden matrices, and AdamW for the rest."""

    def __init__(self, parameters: Iterable[Tensor], rate: float, team: Team) -> None:
        parameters = list(parameters)
        super().__init__(
            [([p for p in parameters if not _is_hidden(p)], rate)], team, betas=(0.9, 0.99)
        )
        self.rate = rate
        self.matrices = list(filter(_is_hidden, parameters))
        self.momenta = [torch.zeros_like(matrix) for matrix in self.matrices]
        self.parameters += self.matrices
        self.dtype = wide_range_dtype(team.device)

    @torch.no_grad()
    def move(self, pace: float) -> None:
        super().move(pace)
        rate = self.rate * pace
        for matrix, momentum in zip(self.matrices, self.momenta, strict=True):
            if matrix.grad is None:
                continue
            momentum.lerp_(matrix.grad, 1 - MOMENTUM)
            ahead = matrix.grad.lerp(momentum, MOMENTUM)  # Nesterov's look-ahead.
            direction = orthogonalised(ahead.to(self.dtype).flatten(1))
            size = ADAMS_STEP * max(direction.shape) ** 0.5
            matrix.mul_(1 - rate * WEIGHT_DECAY)
            matrix.sub_(direction.reshape(matrix.shape), alpha=rate * size)
            matrix.grad.zero_()

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"momenta": self.momenta}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        for momentum, saved in zip(self.momenta, state["momenta"], strict=True):
            momentum.copy_(saved)


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values near 1, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(ITERATIONS):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=linear)
    return matrix


def _is_hidden(parameter: Tensor) -> bool:
    return parameter.ndim > 1 and min(parameter.shape[:2]) >= NARROWEST
