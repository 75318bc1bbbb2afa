"""The processes that share a job."""

from __future__ import annotations

import atexit
import os
from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from ftopnet_core.support.hardware import best_device


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1

    @classmethod
    def launched(cls) -> Team:
        """The team that `accelerate launch` started, or this process alone."""
        if "WORLD_SIZE" not in os.environ:
            return cls(best_device())
        from accelerate import PartialState

        state = PartialState(cpu=best_device().type == "cpu")
        # Left open, its threads can abort this process as it exits, and the launcher then kills all.
        atexit.register(state.destroy_process_group)
        return cls(state.device, state.process_index, state.num_processes)

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def average(self, tensors: Iterable[Tensor]) -> None:
        """Replace each tensor by its mean over the team, in one exchange."""
        if self.size == 1:
            return
        from accelerate.utils import reduce

        tensors = list(tensors)
        mean = reduce(torch.cat([tensor.flatten() for tensor in tensors]).to(self.device), "sum")
        for tensor, part in zip(tensors, mean.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(part.view(tensor.shape) / self.size)
