"""The fusion adversarial and fusion diversity losses. docs/papers.md gives the departures."""

import torch
from torch import Tensor
from torch.nn.functional import softplus

from ftopnet_core.ftopnet.config import Losses
from ftopnet_core.ftopnet.model import Placements
from ftopnet_core.geometry import largest_fit

FOOT_WEIGHT = 1.5
TYPICAL = 0.2
"""The deviation of a typical z from the middle of its range."""
Logits = tuple[Tensor, Tensor]
"""The plain head's and the fused head's."""


def _called(real: bool, logits: Logits, fused: bool) -> Tensor:
    """-log D, or -log(1 - D), summed over the heads in use: (B,)."""
    heads = logits if fused else logits[:1]
    return torch.stack([softplus(-head if real else head).mean(dim=1) for head in heads]).sum(dim=0)


def discriminator_loss(
    labelled: Logits, reasonable: Tensor, generated: Logits, losses: Losses
) -> Tensor:
    """Equations 7 and 8. Placements that the data calls unreasonable count as fake."""
    real = _called(True, labelled, losses.real_fusion)
    fake = _called(False, labelled, losses.fake_fusion)
    return (
        torch.where(reasonable, losses.alpha * real, losses.beta * fake).mean()
        + losses.beta * _called(False, generated, losses.fake_fusion).mean()
    )


def generator_loss(generated: Logits, losses: Losses) -> Tensor:
    """Equation 8 in its non-saturating form."""
    return losses.beta * _called(True, generated, losses.fake_fusion).mean()


def pairwise_distances(points: Tensor) -> Tensor:
    """Equation 12: (B, Z, Z), each row summing to 1 unless all the points coincide."""
    distances = (points[:, :, None] - points[:, None]).norm(dim=-1)
    return distances / (distances.sum(dim=-1, keepdim=True) + 1e-6)


def diversity_loss(z: Tensor, placements: Placements) -> Tensor:
    """Equation 11 as a hinge: no two placements may be relatively nearer than their draws of z."""
    draws, wanted = z.shape[1], pairwise_distances(z)
    shortfalls = [
        (wanted - pairwise_distances(points)).relu().sum(dim=(1, 2))
        for points in (placements.simple, placements.hybrid, placements.final)
    ]
    return torch.stack(shortfalls).sum(dim=0).mean() / (draws * (draws - 1))


def footing(placements: Tensor, aspect: Tensor) -> Tensor:
    """Placements as the matching losses compare them. It is the foot that must not miss the table."""
    x, y, scale = placements.unbind(-1)
    bottom = y + scale * largest_fit(aspect)[..., 1] / 2
    return torch.stack([x, FOOT_WEIGHT * bottom, scale], dim=-1)


def matching_loss(generated: Tensor, labelled: Tensor, reasonable: Tensor) -> Tensor:
    """The distance from each reasonable placement (B, K, 3) to the nearest one generated."""
    nearest = (generated[:, :, None] - labelled[:, None]).abs().sum(dim=-1).amin(dim=1).mean(dim=1)
    return (nearest * reasonable).sum() / reasonable.sum().clamp(min=1)


def nearness_loss(generated: Tensor, labelled: Tensor, z: Tensor) -> Tensor:
    """The other half of the chamfer distance, which holds typical draws hardest.

    So a typical z gives a place that is sure, and the others are free to give variety.
    """
    nearest = (generated[:, :, None] - labelled[:, None]).abs().sum(dim=-1).amin(dim=2)
    return (nearest * typicality(z).softmax(dim=1)).sum(dim=1).mean()


def typicality(z: Tensor) -> Tensor:
    """The log of a Gaussian about the middle of z's range."""
    return -((z - 0.5) ** 2).sum(dim=-1) / (2 * TYPICAL**2)
