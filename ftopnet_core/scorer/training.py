"""Training the scorer's heads, each on the evidence that cannot mislead it."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import (
    binary_cross_entropy_with_logits,
    cross_entropy,
    gaussian_nll_loss,
    normalize,
    one_hot,
)

from ftopnet_core.data.scene import Scene
from ftopnet_core.geometry import aspect_of, box_means, offset, side, sized
from ftopnet_core.scorer.features import SURFACES, Features, categories_of
from ftopnet_core.scorer.heads import WIDTH, foot_strip
from ftopnet_core.scorer.hiding import GRID
from ftopnet_core.scorer.model import Scorer
from ftopnet_core.support.loop import Figures, Optimiser, Run, Step, figures

BATCH = 32
RIVALS = 24
CANDIDATES = 64


def train_scorer(
    scenes: Sequence[Scene], data: Features, steps: int, seed: int, run: Run
) -> Scorer:
    torch.manual_seed(seed)
    scorer = Scorer(len(categories_of(scenes))).to(run.team.device)
    scorer.reduce.load_state_dict({"weight": data.reduce_weight, "bias": data.reduce_bias})
    lessons = Lessons(scorer, scenes, data)
    trained = [parameter for parameter in scorer.parameters() if parameter.requires_grad]
    optimiser = Optimiser([(trained, 3e-3)], run.team, weight_decay=0.1)

    def take_step(step: Step) -> Figures:
        torch.manual_seed(step.rng.getrandbits(63))  # Dropout takes no generator.
        losses = lessons.kind() | lessons.occupancy() | lessons.support() | lessons.room()
        optimiser.descend(torch.stack(list(losses.values())).sum(), step)
        return figures(losses)

    settings = {"steps": steps, "seed": seed, "scenes": len(scenes)}
    run.train(take_step, steps, {"optimiser": optimiser}, settings)
    return scorer.eval().requires_grad_(False)


class Lessons:
    """One loss for each head."""

    def __init__(self, scorer: Scorer, scenes: Sequence[Scene], data: Features) -> None:
        self.scorer, self.data, self.device = scorer, data, scorer.reduce.weight.device
        names = categories_of(scenes)
        self.examples_of = one_hot(data.product_category, len(names)).T.float()
        objects = [
            (index, instance)
            for index, scene in enumerate(scenes)
            for instance in scene.instances
            if not instance.crowd and instance.category not in SURFACES
        ]
        self.shape = torch.tensor([scene.shape for scene in scenes])
        self.scene = torch.tensor([index for index, _ in objects])
        self.box = torch.tensor([instance.box for _, instance in objects])
        self.category = torch.tensor([names.index(instance.category) for _, instance in objects])
        sides = side(self.box)
        usable = (sides > 0.12) & (sides < 0.55)
        self.object_weight = _rarity(self.category) * _rarity(self.scene) * sides * (usable + 1e-6)
        self.view_weight = _rarity(data.hidden_category) * (side(data.hidden_box) / 0.2).clamp(
            max=1
        )

    def kind(self) -> dict[str, Tensor]:
        rows = torch.multinomial(_rarity(self.data.product_category), 256, replacement=True)
        tokens, labels = self._take(rows, self.data.product, self.data.product_category)
        return {"kind": cross_entropy(self.scorer.classify(tokens), labels, label_smoothing=0.05)}

    def occupancy(self) -> dict[str, Tensor]:
        rows = torch.randint(len(self.data.whole), (8,))
        features, occupied = self._take(rows, self.data.whole, self.data.occupied)
        logits = self.scorer.occupancy(_as_grid(features))
        return {"occupancy": binary_cross_entropy_with_logits(logits, occupied)}

    def support(self) -> dict[str, Tensor]:
        """Pick the hidden object's foot from among rivals, and tell its size there.

        Half of the rivals are the feet of decoy holes, so being under a hole does not give it away.
        """
        data, rows = self.data, torch.multinomial(self.view_weight, BATCH, replacement=True)
        kept, cells, box, shape = self._take(
            rows, data.hidden, data.hidden_cells, data.hidden_box, data.hidden_shape
        )
        cells, kept = cells.long(), kept.float()
        features = kept.new_zeros(BATCH, GRID * GRID, WIDTH).scatter(
            1, cells[..., None].expand_as(kept), kept
        )
        visible = kept.new_zeros(BATCH, GRID * GRID).scatter(1, cells, 1).view(BATCH, GRID, GRID)
        below = torch.cat([visible[:, 1:], torch.ones_like(visible[:, :1])], dim=1)
        rivals = torch.multinomial(
            ((1 - visible) * below + 0.1).flatten(1), RIVALS, replacement=True
        )
        rivals = torch.stack([rivals % GRID, rivals // GRID], dim=-1).float()
        foot = torch.stack([(box[:, 0] + box[:, 2]) / 2, box[:, 3]], dim=-1)
        feet = torch.cat([foot[:, None], (rivals + torch.rand_like(rivals)) / GRID], dim=1)
        shapes = torch.stack([shape, aspect_of(box) * shape], dim=-1)
        kind = self._another(data.hidden_category[rows])
        logits, size, variance = self.scorer.support(
            _as_grid(features), visible, kind, shapes, feet
        ).unbind(-1)
        return {
            "support": -logits.log_softmax(dim=1)[:, 0].mean(),
            "scale": gaussian_nll_loss(size[:, 0], side(box).log(), variance[:, 0].exp()),
        }

    def room(self) -> dict[str, Tensor]:
        """In an untouched picture, find where a second such object could stand beside the first."""
        rows = torch.multinomial(self.object_weight, BATCH, replacement=True)
        features, occupied, shape = self._take(
            self.scene[rows], self.data.whole, self.data.occupied, self.shape
        )
        features, box = _as_grid(features), self.box[rows].to(self.device)
        candidates = _boxes_like(box)
        merit = _merit(features, occupied[..., None], box[:, None], candidates)
        logits = self.scorer.room(
            features, self._another(self.category[rows]), shape[:, None], candidates
        )
        losses = cross_entropy(logits, merit.softmax(dim=1), reduction="none")
        weights = (merit.amax(dim=1) / 2).softmax(dim=0)  # A full picture counts less.
        return {"room": losses @ weights}

    @torch.no_grad()
    def _another(self, categories: Tensor) -> Tensor:
        """How some other object of each category is classified: the hidden one could leak its scene."""
        rows = torch.multinomial(self.examples_of[categories] + 1e-9, 1)[:, 0]
        return self.scorer.kind(*self._take(rows, self.data.product))

    def _take(self, rows: Tensor, *tensors: Tensor) -> list[Tensor]:
        return [tensor[rows].to(self.device) for tensor in tensors]


def _as_grid(features: Tensor) -> Tensor:
    return features.float().view(-1, GRID, GRID, WIDTH)


def _rarity(labels: Tensor) -> Tensor:
    return labels.bincount().float()[labels].rsqrt()


def _boxes_like(box: Tensor) -> Tensor:
    """(B, CANDIDATES, 4) of each box's aspect: half near its size and row, half anywhere."""
    near = torch.arange(CANDIDATES, device=box.device) < CANDIDATES // 2
    jitter = torch.randn(2, len(box), CANDIDATES, device=box.device)
    size = sized(
        torch.where(near, side(box)[:, None], 0.27) * (jitter[0] / 3).exp(), aspect_of(box)[:, None]
    )
    corner = torch.rand_like(size) * (1 - size)
    level = (box[:, 3:] + 0.15 * jitter[1] - size[..., 1]).clamp(min=0).minimum(1 - size[..., 1])
    corner[..., 1] = torch.where(near, level, corner[..., 1])
    return torch.cat([corner, corner + size], dim=-1)


def _merit(features: Tensor, occupied: Tensor, box: Tensor, candidates: Tensor) -> Tensor:
    """Free, level with the object, of its size, and on the ground that it stands on."""
    unit = normalize(features, dim=-1)
    around_foot = offset(box, (0, 1, 0, 0)) + box.new_tensor([-0.06, -0.08, 0.06, 0.07])
    ground = normalize(box_means(unit * (1 - occupied), around_foot), dim=-1)
    likeness = (unit * ground[:, None]).sum(dim=-1, keepdim=True)
    return (
        5 * (box_means(likeness, foot_strip(candidates)) - box_means(occupied, candidates))[..., 0]
        - ((candidates[..., 3] - box[..., 3]) / 0.1) ** 2 / 2
        - ((side(candidates) / side(box)).log() / 0.2) ** 2 / 2
    )
