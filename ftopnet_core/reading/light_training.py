"""Training the light reader and the viewpoint on cached features. Each takes about a minute."""

from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss, smooth_l1_loss

from ftopnet_core.reading.lighting import Clues, LightReader
from ftopnet_core.reading.viewpoint import MIDDLE, Viewpoint
from ftopnet_core.support.hardware import autocast, wide_range_dtype
from ftopnet_core.support.loop import Figures, Optimiser, Run, Step, figures

M = TypeVar("M", bound=nn.Module)
STEPS, BATCH, LEARNING_RATE, WEIGHT_DECAY = 2500, 48, 1.5e-3, 1.0
SEED = 0
TOKENS_SEEN = 100
"""Of a picture's, at each step."""


def train_light_reader(tokens: Tensor, truth: Clues, steps: int, run: Run) -> LightReader:
    device = run.team.device
    dtype = wide_range_dtype(device)

    def losses(model: LightReader, chosen: Tensor) -> dict[str, Tensor]:
        seen = torch.randperm(tokens.shape[1])[:TOKENS_SEEN]
        with autocast(device, dtype):
            said = model(tokens[chosen[:, None], seen].to(device, dtype))
        true = Clues(*(each[chosen].to(device) for each in truth))
        has_key = (true.strength + 1) / 2
        return {
            "fall": 3 * mse_loss(said.fall, true.fall),
            "height": (has_key * (said.height - true.height) ** 2).mean(),
            "sun": binary_cross_entropy_with_logits(said.sun, true.sun) / 2,
            "top_down": binary_cross_entropy_with_logits(said.top_down, true.top_down) / 2,
            "gloss": binary_cross_entropy_with_logits(said.gloss, true.gloss) / 2,
            "pitch": 2 * smooth_l1_loss(said.pitch, true.pitch, beta=0.3),
            "strength": mse_loss(said.strength, true.strength),
            "tints": mse_loss(said.tints, true.tints) / 2,
        }

    return _fit(LightReader, losses, len(tokens), steps, run)


def train_viewpoint(features: Tensor, angles: Tensor, steps: int, run: Run) -> Viewpoint:
    def losses(model: Viewpoint, chosen: Tensor) -> dict[str, Tensor]:
        said = model(features[chosen].to(run.team.device).float())
        return {"angle": smooth_l1_loss(said / MIDDLE, angles[chosen].to(said) / MIDDLE, beta=0.1)}

    return _fit(Viewpoint, losses, len(features), steps, run)


def _fit(
    build: Callable[[], M],
    losses_of: Callable[[M, Tensor], dict[str, Tensor]],
    examples: int,
    steps: int,
    run: Run,
) -> M:
    torch.manual_seed(SEED)
    model = build().to(run.team.device)
    groups = [(model.parameters(), LEARNING_RATE)]
    optimiser = Optimiser(groups, run.team, weight_decay=WEIGHT_DECAY)

    def take_step(step: Step) -> Figures:
        torch.manual_seed(step.rng.getrandbits(63))
        losses = losses_of(model, torch.randint(examples, (BATCH,)))
        optimiser.descend(torch.stack(list(losses.values())).sum(), step)
        return figures(losses)

    settings = {"steps": steps, "seed": SEED}
    run.train(take_step, steps, {"model": model, "optimiser": optimiser}, settings)
    return model.eval().requires_grad_(False)
