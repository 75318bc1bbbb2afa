"""The training loop of every model here: seeded steps, checkpoints, resume and a team."""

from __future__ import annotations

import math
import pickle
import random
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from ftopnet_core.support.errors import UserError
from ftopnet_core.support.files import atomic_path
from ftopnet_core.support.team import Team

STATE_VERSION = 1

Figures = dict[str, float]
History = list[Figures]
Progress = Callable[[int, int, Figures], None]
"""Called with the steps done, their total and the latest figures. It may raise to cancel."""


class Stateful(Protocol):
    def state_dict(self) -> Any: ...
    def load_state_dict(self, state: Any, /) -> Any: ...


@dataclass(frozen=True)
class Step:
    """One step's randomness depends on its number alone, so a resumed run repeats an unbroken one."""

    number: int
    total: int
    rng: random.Random
    generator: torch.Generator

    @classmethod
    def seeded(cls, number: int, total: int, *key: object) -> Step:
        rng = random.Random(repr((number, *key)))
        return cls(number, total, rng, torch.Generator().manual_seed(rng.getrandbits(63)))


class Optimiser:
    """AdamW over a team, with clipping, warm-up and cosine decay."""

    def __init__(
        self,
        groups: Iterable[tuple[Iterable[Tensor], float]],
        team: Team,
        **adam: Any,
    ) -> None:
        self.adam = torch.optim.AdamW(
            [{"params": list(parameters), "peak": rate} for parameters, rate in groups],
            fused=team.device.type in {"cpu", "cuda"},
            **adam,
        )
        self.parameters = [p for group in self.adam.param_groups for p in group["params"]]
        self.team = team

    def descend(self, loss: Tensor, step: Step) -> None:
        self.differentiate(loss)
        self.update(step)

    def differentiate(self, loss: Tensor) -> None:
        torch.autograd.backward(loss, inputs=self.parameters)

    def update(self, step: Step) -> None:
        if self.team.size > 1:
            for parameter in self.parameters:
                parameter.grad = (
                    torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
                )
            self.team.average(p.grad for p in self.parameters if p.grad is not None)
        if not nn.utils.clip_grad_norm_(self.parameters, 1.0).isfinite():
            raise UserError(
                f"training diverged at step {step.number + 1}: the loss or its gradient is not "
                "a number. Lower the learning rate"
            )
        warm_up = min(1.0, (step.number + 1) / min(200, 1 + step.total / 20))
        decay = (1 + math.cos(math.pi * step.number / step.total)) / 2
        self.move(warm_up * decay)

    def move(self, pace: float) -> None:
        """Follow the gradients at this share of the peak rates, and clear them."""
        for group in self.adam.param_groups:
            group["lr"] = group["peak"] * pace
        self.adam.step()
        self.adam.zero_grad(set_to_none=False)  # A recorded step writes to the same tensors.

    def state_dict(self) -> dict[str, Any]:
        return {"adam": self.adam.state_dict(), "parameters": [p.detach() for p in self.parameters]}

    @torch.no_grad()
    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.adam.load_state_dict(state["adam"])
        for parameter, saved in zip(self.parameters, state["parameters"], strict=True):
            parameter.copy_(saved)


@dataclass(frozen=True)
class Run:
    team: Team = field(default_factory=Team.launched)
    progress: Progress | None = None
    state_file: Path | None = None
    """Where to keep a checkpoint. If it exists, the run resumes from it."""
    save_every_s: float = 120

    def train(
        self,
        take_step: Callable[[Step], Figures],
        steps: int,
        parts: Mapping[str, Stateful],
        settings: Mapping[str, Any],
    ) -> History:
        """Take `steps` steps. `parts` is what they change; `settings` identifies the run."""
        history = self._resume(parts, repr(settings))
        saved_at = time.monotonic()
        for number in range(len(history), steps):
            history.append(take_step(Step.seeded(number, steps, settings["seed"], self.team.rank)))
            if number + 1 == steps or time.monotonic() - saved_at > self.save_every_s:
                self._save(parts, repr(settings), history)
                saved_at = time.monotonic()
            if self.progress and self.team.leads:
                self.progress(number + 1, steps, history[-1])
        return history

    def _save(self, parts: Mapping[str, Stateful], settings: str, history: History) -> None:
        if self.state_file and self.team.leads:
            state = {
                "format_version": STATE_VERSION,
                "settings": settings,
                "history": history,
                "parts": {name: part.state_dict() for name, part in parts.items()},
            }
            with atomic_path(self.state_file) as partial, partial.open("wb") as file:
                torch.save(state, file)

    def _resume(self, parts: Mapping[str, Stateful], settings: str) -> History:
        if not (self.state_file and self.state_file.exists()):
            return []
        try:
            state = torch.load(self.state_file, map_location="cpu", weights_only=True)
            if (state["format_version"], state["settings"]) != (STATE_VERSION, settings):
                raise UserError(
                    f"{self.state_file}: belongs to a run with other settings ({state['settings']}); "
                    "repeat those, or delete it to start again"
                )
            for name, part in parts.items():
                part.load_state_dict(state["parts"][name])
        except (RuntimeError, OSError, EOFError, KeyError, pickle.UnpicklingError) as error:
            raise UserError(f"{self.state_file}: is damaged; delete it to start again") from error
        return list(state["history"])


def figures(losses: Mapping[str, Tensor]) -> Figures:
    return {name: loss.item() for name, loss in losses.items()}
