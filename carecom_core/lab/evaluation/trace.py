"""What calibration does during sampling: Figures 5 and 6."""

from collections import defaultdict

import torch
from torch import Tensor

from carecom_core.renderers.carecom.model.tokens import Tokens
from carecom_core.renderers.carecom.switches import Switches
from carecom_core.renderers.carecom.training.losses import calibration_targets


class Trace:
    def __init__(self, tokens: Tokens, truth: Tensor, switches: Switches = Switches()) -> None:
        """`truth` is the ground truth's features, (B, 1 + N, D)."""
        self.tokens, self.targets = tokens, calibration_targets(tokens, truth)
        self._steps: list[dict[str, float]] = []
        self._shares: dict[str, list[Tensor]] = defaultdict(list)
        sets = {"original": switches.uncalibrated, "calibrated": switches.calibrated}
        self.groups = {
            f"{name} {kind}": part.shape[1]
            for name, present in sets.items()
            for kind, part in _kinds(tokens).items()
            if present
        }

    def record_tokens(self, calibrated: Tokens) -> None:
        self._steps.append(self._distances(calibrated))

    def record_attention(self, block: str, query: Tensor, keys: Tensor, heads: int) -> None:
        """From one decoder block's projected queries and keys, (B, T, heads * width) each."""
        query, keys = (t.float().unflatten(-1, (heads, -1)).transpose(1, 2) for t in (query, keys))
        query = query[:, :, :: max(1, query.shape[2] // 255)]
        weights = (query @ keys.mT * query.shape[-1] ** -0.5).softmax(dim=-1).mean(dim=(0, 1, 2))
        parts = weights.split(list(self.groups.values()))
        self._shares[block].append(torch.stack([part.sum() for part in parts]).cpu())

    def distances(self) -> dict[str, tuple[float, list[float]]]:
        """By kind: the original tokens' mean distance to their targets, and the calibrated ones'."""
        original = self._distances(self.tokens)
        return {
            kind: (value, [step[kind] for step in self._steps]) for kind, value in original.items()
        }

    def shares(self) -> dict[str, dict[str, float]]:
        return {
            block: dict(zip(self.groups, torch.stack(steps).mean(dim=0).tolist(), strict=True))
            for block, steps in self._shares.items()
        }

    def _distances(self, tokens: Tokens) -> dict[str, float]:
        targets = _kinds(self.targets)
        return {
            kind: float((part.to(targets[kind]) - targets[kind]).norm(dim=-1).mean())
            for kind, part in _kinds(tokens).items()
        }


def _kinds(tokens: Tokens) -> dict[str, Tensor]:
    kinds = {"global": tokens.global_, "local": tokens.local}
    return {kind: part for kind, part in kinds.items() if part.shape[1]}
