"""Where a product can rest in a reading, how large it is there, and how good each spot is."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from ftopnet_core.geometry import box_means, largest_fit, offset, sampled, side
from ftopnet_core.profile import LEAST_KEPT, SMALLEST_SEEN, Doubt, Profile
from ftopnet_core.reading.reading import CELLS, Reading
from ftopnet_core.reading.surfaces import Surface

SUITS = {
    Surface.TABLE: (0, 1, 0.025, 0.02, 0),
    Surface.FLOOR: (0, 0.02, 1, 0.005, 0),
    Surface.SEAT: (0, 0.03, 0.06, 1, 0),
    Surface.WALL: (0, 0.02, 0.02, 0.01, 1),
}
"""For a product of each home, how well each `Surface` suits it."""
TERMS = {
    "support": 5.0,
    "clear": 6.0,
    "hiding": 2.0,
    "fits": 5.0,
    "margin": 3.0,
    "prominent": 1.0,
    "central": 1.0,
    "believed": 1.0,
    "focus": 1.0,
}
"""Each term's weight."""
ANCHORS, ANCHOR_STRIDE = 500, 2
MARGIN, COMFORT = 0.015, 0.07
"""From the frame, as shares of the picture: the least, and what looks at ease."""
TOP_DOWN = 45
"""Degrees of pitch from which a product is seen against its surface, and not above it."""
COMPOSED_SIDE, COMPOSED_CM, COMPOSED_POWER = 0.28, 25, 0.15
"""Without a cue, a product of that size has that side, and others are larger or smaller by this
power of their size: in order, and all fit to be the subject."""
MOST_TRUST = 0.9
"""In an estimated height. The rest of the belief goes to the composed size."""
SUITS_POWER, ENOUGH_CELLS = 3, 60
"""That trust falls with this power of the belief in the product's surface, over its best cells."""
MOST_GUESSED = 1.5
"""An estimate may make a product at most this many times its composed size."""
LARGEST, LARGEST_COMPOSED = 0.85, 0.7
"""As shares of the largest box that the picture could hold."""
IDEAL_SIDE = 0.3
"""From this side, a product is prominent."""
LEAST_AT_HOME, MOST_CROWDING = 0.65, 0.5
"""Past these, a place is doubted."""
PROPOSAL_REACH, PROPOSAL_FLOOR = 0.08, 0.02
"""The deviation of a proposal's kernel, and the density that is left far from any."""


@dataclass(frozen=True)
class Spots:
    """Boxes for one product in one reading. An anchor is the middle of the product's footprint."""

    reading: Reading
    profile: Profile
    anchors: Tensor
    """(K, 2)"""
    is_composed: Tensor
    """(K,): whether the size there is composed, and not measured."""
    sides: tuple[float, float] | None = None
    """The user's range, which overrules the true size."""

    @classmethod
    def likely(
        cls,
        reading: Reading,
        profile: Profile,
        sides: tuple[float, float] | None,
        allowed: Tensor | None = None,
    ) -> Spots:
        """On the best-suited cells, and on a coarse grid in case none of those will do."""
        centres = (torch.arange(CELLS) + 0.5) / CELLS
        points = torch.stack(torch.meshgrid(centres, centres, indexing="xy"), dim=-1)
        suited = _suited(reading, profile) * (1 if allowed is None else allowed)
        weights = suited[:, ::ANCHOR_STRIDE].flatten() ** 2 + 1e-4
        # Systematic sampling: evenly over all that suits, however large or small that is.
        ticks = (torch.arange(ANCHORS) + 0.5) / ANCHORS * weights.sum()
        chosen = torch.searchsorted(weights.cumsum(0), ticks).clamp(max=len(weights) - 1).unique()
        coarse = points[4::8, 4::8].flatten(0, 1)
        anchors = torch.cat([points[:, ::ANCHOR_STRIDE].flatten(0, 1)[chosen], coarse])
        # Where the true size is in doubt, each anchor is tried at both sizes.
        trust = _trust(reading, profile)
        ways = torch.tensor([way for way, share in ((False, trust), (True, 1 - trust)) if share])
        composed = ways.repeat_interleave(len(anchors))
        return cls(reading, profile, anchors.repeat(len(ways), 1), composed, sides)

    def among(self, kept: Tensor) -> Spots:
        return replace(self, anchors=self.anchors[kept], is_composed=self.is_composed[kept])

    @cached_property
    def trust(self) -> float:
        return _trust(self.reading, self.profile)

    @property
    def is_against_surface(self) -> bool:
        """Whether all of it is seen against what it rests on, as on a wall or in a flat lay."""
        return self.profile.stance == "hanging" or self.reading.pitch > TOP_DOWN

    @property
    def aspect(self) -> Tensor:
        return torch.tensor(self.profile.shape / self.reading.shape)

    @cached_property
    def true_heights(self) -> Tensor:
        """As shares of the picture's height, before anything is made to fit."""
        profile = self.profile
        size_cm = profile.height_cm * math.sqrt(profile.shape)
        composed = COMPOSED_SIDE * (size_cm / COMPOSED_CM) ** COMPOSED_POWER / self.aspect.sqrt()
        composed = composed.clamp(max=LARGEST_COMPOSED * largest_fit(self.aspect)[1])
        measured = profile.height_cm / 100 / self._spans
        if profile.certainty < 1:
            measured = measured.clamp(max=MOST_GUESSED * composed)
        return torch.where(self.is_composed, composed, measured)

    @cached_property
    def boxes(self) -> Tensor:
        heights = self.true_heights
        if self.sides:
            heights = heights.clamp(*(each / self.aspect.sqrt() for each in self.sides))
        heights = heights.clamp(max=(1 if self.sides else LARGEST) * largest_fit(self.aspect)[1])
        if not (self.sides or self.is_against_surface):
            # It shrinks rather than leave the frame.
            heights = heights.minimum((self.anchors[:, 1] - MARGIN).clamp(min=0.01))
        size = torch.stack([heights * self.aspect, heights], dim=-1)
        bottom = self.anchors[:, 1] + self._depth(size) / 2
        left = self.anchors[:, 0] - size[:, 0] / 2
        return torch.stack([left, bottom - size[:, 1], left + size[:, 0], bottom], dim=-1)

    @cached_property
    def footprints(self) -> Tensor:
        """What must be free surface: under the product, and a little in front of it."""
        x1, _, x2, y2 = self.boxes.unbind(-1)
        depth = self._depth(self.boxes[:, 2:] - self.boxes[:, :2])
        return torch.stack([x1, y2 - depth - 0.5 / CELLS, x2, y2 + 0.5 / CELLS], dim=-1)

    @cached_property
    def at_home(self) -> Tensor:
        """How surely each box rests on the surface that suits it best."""
        return self.resting_on(self.reading.surfaces[..., self.profile.home])

    def doubts(self, index: int) -> tuple[Doubt, ...]:
        found: dict[Doubt, Tensor | bool] = {
            "unsupported": self.at_home[index] < LEAST_AT_HOME,
            "crowded": self.crowding[index] > MOST_CROWDING,
            "shrunk": not self.sides and self.kept[index] < LEAST_KEPT,
            "tiny": self.longer_sides[index] < SMALLEST_SEEN,
        }
        return tuple(doubt for doubt, holds in found.items() if holds)

    @property
    def longer_sides(self) -> Tensor:
        """As shares of the root of the picture's area."""
        heights = self.boxes[:, 3] - self.boxes[:, 1]
        return heights * max(1, self.profile.shape) / math.sqrt(self.reading.shape)

    def near(self, boxes: Tensor) -> Tensor:
        """For each spot, the log of how thickly `boxes` stand around it: a kernel density."""
        own, theirs = ((each[:, :2] + each[:, 2:]) / 2 for each in (self.boxes, boxes))
        closeness = torch.exp(-((torch.cdist(own, theirs) / PROPOSAL_REACH) ** 2) / 2)
        return (closeness.mean(dim=1) + PROPOSAL_FLOOR).log()

    def resting_on(self, values: Tensor) -> Tensor:
        """The worst of the footprint's thirds, in `values` (CELLS, CELLS)."""
        thirds = [offset(self.footprints, (n / 3, 0, (n - 2) / 3, 0)) for n in range(3)]
        return _means(values, torch.cat(thirds)).view(3, -1).amin(dim=0)

    @cached_property
    def crowding(self) -> Tensor:
        """How much of each box's lower half other things fill."""
        return _means(self._things, offset(self.boxes, (0, 0.5, 0, 0)))

    def terms(self) -> dict[str, Tensor]:
        """Each of `TERMS`, (K,); higher is better."""
        boxes = self.boxes
        from_frame = torch.cat([boxes[:, :2], 1 - boxes[:, 2:]], dim=1).amin(dim=1)
        return {
            "support": (self.resting_on(_suited(self.reading, self.profile)) + 1e-3).log(),
            "clear": -self.crowding,
            "hiding": -_means(self._things, offset(boxes, (-0.15, -0.1, 0.15, 0))),
            "fits": (self.kept if not self.sides else torch.ones(len(boxes))).log(),
            "margin": -((1 - from_frame / COMFORT).relu() ** 2) - 3.0 * (from_frame < MARGIN),
            "prominent": (side(boxes) / IDEAL_SIDE).log().clamp(max=0),
            "central": -((boxes[:, 0] + boxes[:, 2] - 1) ** 2),
            "believed": torch.where(self.is_composed, 1 - self.trust, self.trust).log(),
            "focus": -self._defocus,
        }

    def logits(self) -> Tensor:
        return torch.stack([TERMS[name] * term for name, term in self.terms().items()]).sum(dim=0)

    @property
    def kept(self) -> Tensor:
        """Each box's height over the true one."""
        return (self.boxes[:, 3] - self.boxes[:, 1]) / self.true_heights

    def _depth(self, size: Tensor) -> Tensor:
        """The footprint's height in the picture. It is taken to be as deep as its lesser side."""
        if self.is_against_surface:
            return size[:, 1]
        if self.profile.stance == "lying":
            return 0.6 * size[:, 1]
        deep = torch.minimum(size[:, 0] * self.reading.shape, size[:, 1])
        return 0.6 * deep * math.sin(math.radians(max(self.reading.pitch, 10)))

    @cached_property
    def _spans(self) -> Tensor:
        return sampled(self.reading.spans[None, None], 2 * self.anchors[None, None] - 1).flatten()

    @cached_property
    def _things(self) -> Tensor:
        """What it should not stand in. For a chair, that includes a table."""
        surfaces = self.reading.surfaces
        things = surfaces[..., Surface.OCCUPIED]
        if self.profile.home in {Surface.FLOOR, Surface.WALL}:
            things = things + surfaces[..., Surface.TABLE] + surfaces[..., Surface.SEAT]
        return things

    @property
    def _defocus(self) -> Tensor:
        """The distance from the depth of the sharpest edges, in log units. Only a close-up has any."""
        weights = self.reading.sharpness**4 + 1e-12
        focus = (self.reading.spans.log() * weights).sum() / weights.sum()
        return (self._spans.log() - focus).abs() * (-focus).sigmoid() * 2


def _trust(reading: Reading, profile: Profile) -> float:
    """In the measured size. An estimate is trusted the less, the less the scene suits it."""
    if not reading.has_cue:
        return 0.0
    if profile.certainty >= 1:
        return 1.0
    suits = reading.surfaces[..., profile.home].flatten().topk(ENOUGH_CELLS).values.mean()
    return MOST_TRUST * profile.certainty * float(suits) ** SUITS_POWER


def _suited(reading: Reading, profile: Profile) -> Tensor:
    return reading.surfaces @ torch.tensor(SUITS[profile.home], dtype=torch.float32)


def _means(values: Tensor, boxes: Tensor) -> Tensor:
    return box_means(values[None, ..., None], boxes[None])[0, :, 0]
