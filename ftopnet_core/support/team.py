"""The processes that share a job."""

from __future__ import annotations

import atexit
import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import Tensor

from ftopnet_core.support.hardware import best_device

PATIENCE = timedelta(days=20)
T = TypeVar("T")


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1
    patient: Any = None
    """A process group for meeting after work of very unequal length."""

    @classmethod
    def launched(cls) -> Team:
        """The team that `accelerate launch` started, or this process alone."""
        if "WORLD_SIZE" not in os.environ:
            return cls(best_device())
        from accelerate import PartialState

        state = PartialState(cpu=best_device().type == "cpu")
        # Left open, its threads can abort this process as it exits, and the launcher then kills all.
        atexit.register(state.destroy_process_group)
        if state.num_processes == 1:
            return cls(state.device)
        patient = torch.distributed.new_group(backend="gloo", timeout=PATIENCE)
        return cls(state.device, state.process_index, state.num_processes, patient)

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def gather(self, value: T) -> list[T]:
        """Every process's value, by rank, once all have come this far."""
        values = [value] * self.size
        if self.size > 1:
            torch.distributed.all_gather_object(values, value, self.patient)
        return values

    def average(self, tensors: Iterable[Tensor]) -> None:
        """Replace each tensor by its mean over the team, in one exchange."""
        if self.size == 1:
            return
        from accelerate.utils import reduce

        tensors = list(tensors)
        mean = reduce(torch.cat([tensor.flatten() for tensor in tensors]).to(self.device), "sum")
        for tensor, part in zip(tensors, mean.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(part.view(tensor.shape) / self.size)
