"""Training the reader on cached features."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, smooth_l1_loss

from ftopnet_core.reading.examples import Example
from ftopnet_core.reading.reader import PITCH_SPREAD, Outputs, Reader
from ftopnet_core.reading.surfaces import UNKNOWN
from ftopnet_core.support.hardware import autocast, wide_range_dtype
from ftopnet_core.support.loop import Figures, Optimiser, Run, Step, figures

BATCH, LEARNING_RATE, WEIGHT_DECAY = 12, 3e-3, 0.1
SURFACE_WEIGHTS = 1.0, 1.6, 1.0, 2.5, 1.0
"""In the order of `Surface`. Table-tops and seats are small, and matter most."""
SCALE_WEIGHTS = 0.3, 2.0, 1.0, 2.0, 1.0
"""The scale matters where something could stand."""

Sets = Sequence[tuple[Sequence[Example], float]]
"""Each data set with its share of the batches."""


def train_reader(sets: Sets, steps: int, seed: int, run: Run) -> Reader:
    torch.manual_seed(seed)
    device, by_grid = run.team.device, defaultdict(list)
    for examples, share in sets:
        for example in examples:
            by_grid[example.patches.shape].append((example, share / len(examples)))
    groups = [tuple(zip(*group, strict=True)) for group in by_grid.values()]
    group_shares = [sum(shares) for _, shares in groups]
    reader, dtype = Reader().to(device), wide_range_dtype(device)
    optimiser = Optimiser(
        [(reader.parameters(), LEARNING_RATE)], run.team, weight_decay=WEIGHT_DECAY
    )

    def take_step(step: Step) -> Figures:
        torch.manual_seed(step.rng.getrandbits(63))  # For dropout.
        ((examples, shares),) = step.rng.choices(groups, group_shares)
        chosen = step.rng.choices(examples, shares, k=BATCH)
        batch = Example(*(torch.stack(each).to(device) for each in zip(*chosen, strict=True)))
        with autocast(device, dtype):
            outputs = reader(batch.whole.to(dtype), batch.patches.to(dtype))
        losses = _losses(outputs, batch)
        optimiser.descend(torch.stack(list(losses.values())).sum(), step)
        return figures(losses)

    settings = {"steps": steps, "seed": seed, "sets": [(len(each), share) for each, share in sets]}
    run.train(take_step, steps, {"reader": reader, "optimiser": optimiser}, settings)
    return reader.eval().requires_grad_(False)


def _losses(outputs: Outputs, truth: Example) -> dict[str, Tensor]:
    surfaces, extents = truth.surfaces.long(), truth.log_extents.float()
    measured = extents.isfinite()
    by_surface = extents.new_ones(UNKNOWN + 1)
    by_surface[: len(SCALE_WEIGHTS)] = extents.new_tensor(SCALE_WEIGHTS)
    weights = measured * by_surface[surfaces]
    weights = weights / (weights.sum(dim=(1, 2), keepdim=True) + 1)
    errors = smooth_l1_loss(
        outputs.log_extents, extents.nan_to_num(0, 0, 0), reduction="none", beta=0.2
    )

    # A photo without a ruler has no pitch either, and may well have a cue.
    has_pitch, has_cue = truth.pitch.isfinite(), measured.flatten(1).any(dim=1)
    cue = binary_cross_entropy_with_logits(outputs.cue, has_cue.float(), reduction="none")
    pitch = (outputs.pitch - truth.pitch.nan_to_num()).abs() / PITCH_SPREAD
    labelled = cross_entropy(
        outputs.surfaces, surfaces, extents.new_tensor(SURFACE_WEIGHTS), ignore_index=UNKNOWN
    )
    return {
        "surfaces": labelled.nan_to_num(),
        "scale": (errors * weights).sum() / len(errors),
        "pitch": (pitch * has_pitch).mean() / 2,
        "cue": (cue * (has_pitch | has_cue)).mean(),
    }
