"""ObjectStitch's noise schedule."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

TRAINING_STEPS = 1000
BETAS: dict[str, Any] = {"beta_start": 0.00085, "beta_end": 0.012, "beta_schedule": "scaled_linear"}


def signal_levels() -> Tensor:
    """The cumulative product of alphas at each timestep."""
    roots = BETAS["beta_start"] ** 0.5, BETAS["beta_end"] ** 0.5
    betas = torch.linspace(*roots, TRAINING_STEPS, dtype=torch.float64) ** 2
    return (1 - betas).cumprod(0).float()


def trailing_timesteps(steps: int) -> list[int]:
    """Evenly spaced from pure noise down: the host's "simple" scheduler."""
    return [TRAINING_STEPS - 1 - int(step * (TRAINING_STEPS / steps)) for step in range(steps)]


def ddim_timesteps(steps: int) -> list[int]:
    """The authors' spacing, which ends at 1."""
    stride = TRAINING_STEPS // steps
    return [min(1 + step * stride, TRAINING_STEPS - 1) for step in reversed(range(steps))]


def starting_noise(shape: Sequence[int], seeds: Sequence[int]) -> Tensor:
    """For each seed, the numbers that the host draws for it, from a generator of their own."""
    generators = (torch.Generator().manual_seed(seed) for seed in seeds)
    return torch.stack([torch.randn(shape, generator=generator) for generator in generators])
