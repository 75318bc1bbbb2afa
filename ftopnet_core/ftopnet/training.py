"""Equation 13: FTOPNet's adversarial training."""

from dataclasses import asdict, dataclass

import torch
from torch import Tensor

from ftopnet_core.data.pairs import PairSource
from ftopnet_core.ftopnet.config import Losses
from ftopnet_core.ftopnet.losses import (
    discriminator_loss,
    diversity_loss,
    footing,
    generator_loss,
    matching_loss,
    nearness_loss,
)
from ftopnet_core.ftopnet.model import Discriminator, Features, FTOPNet
from ftopnet_core.geometry import aspect_of, to_placements
from ftopnet_core.support.hardware import autocast
from ftopnet_core.support.loop import Figures, History, Optimiser, Run, Stateful, Step, figures


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_size: int = 16
    learning_rate: float = 1e-4
    seed: int = 0
    freeze_resnet: bool = False


def train_ftopnet(
    model: FTOPNet, source: PairSource, losses: Losses, schedule: Schedule, run: Run
) -> History:
    device = run.team.device
    model.to(device).to(memory_format=torch.channels_last).train()
    discriminator = Discriminator(model.config).to(device)
    if schedule.freeze_resnet:
        model.resnet.eval().requires_grad_(False)
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    generating, judging = (
        Optimiser(
            [(parameters, schedule.learning_rate)], run.team, weight_decay=5e-4, betas=(0.5, 0.999)
        )
        for parameters in (trained, discriminator.parameters())
    )

    def take_step(step: Step) -> Figures:
        pairs = source(step, model.config.size, schedule.batch_size)
        foregrounds, backgrounds, boxes, reasonable = (tensor.to(device) for tensor in pairs)
        labelled = to_placements(boxes)
        z = torch.rand(len(boxes), losses.draws, model.config.noise, generator=step.generator)
        z = z.to(device)
        with autocast(device):
            features = model.fuse(model.foreground(foregrounds), model.background(backgrounds))
            placements = model.decode(features, z)
        fixed, generated = features.detach(), placements.final

        def judged(seen: Features) -> Tensor:
            fakes = discriminator(seen, generated.detach())
            return discriminator_loss(discriminator(seen, labelled), reasonable, fakes, losses)

        judging.descend(judged(fixed), step)
        drawn, wanted = (footing(each, aspect_of(boxes[:, :1])) for each in (generated, labelled))
        terms = {
            "adversarial": generator_loss(discriminator(fixed, generated), losses),
            "diversity": losses.diversity * diversity_loss(z, placements),
            "matching": losses.matching * matching_loss(drawn, wanted, reasonable),
            "nearness": losses.nearness * nearness_loss(drawn, wanted, z),
            # The encoders are shared, so they also learn what the discriminator needs to see.
            "discriminator": judged(features),
        }
        generating.descend(torch.stack(list(terms.values())).sum(), step)
        return figures(terms)

    parts: dict[str, Stateful] = {
        "model": model,
        "critic": discriminator,
        "generating": generating,
        "judging": judging,
    }
    settings = asdict(model.config) | asdict(losses) | asdict(schedule)
    history = run.train(take_step, schedule.steps, parts, settings)
    model.eval()
    return history
