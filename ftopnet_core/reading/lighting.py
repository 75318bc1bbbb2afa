"""The light reader: a small head on the DINOv2 patches that the reader already has."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, dropout, gelu

from ftopnet_core import backbone
from ftopnet_core.light import SUNLIKE, TOP_DOWN, WHITE, Colour, Light
from ftopnet_core.reading.sight import LAYERS

WIDTH, HEADS, OUTPUTS = 96, 4, 12
FEATURE_DROPOUT = 0.3
CLEAR_SHADOW = 0.4
"""The key's strength, times the cosine of its height, from which shadows plainly have a direction."""
NO_EVIDENCE, EVIDENCE = 0.15, 0.5
"""Lengths of `Clues.fall`: below the first the light is from above, and from the second it is read."""
SURELY_SUN, WEAKEST_SUN, SUNS_SOFTNESS = 0.9, 0.58, 0.04
"""A hard shadow in a soft scene is worse than the reverse, so the sun must be sure and strong."""
SOFTEST, HARDEST = 0.75, 0.22
"""Any other key is the harder the stronger it is. Renders taught nothing finer."""
HEIGHTS, STRENGTHS = (26.0, 88.0), (0.3, 0.88)
USUAL_HEIGHT, HEIGHT_SPREAD = 45.0, 45.0
PITCH_SPREAD, READERS_SHARE = 30.0, 0.3
STEEP, PITCH_A_LOGIT = 35.0, 15.0
TINT_SPREAD = 0.3
LUMINANCE = 0.2126, 0.7152, 0.0722


class Label(NamedTuple):
    """What is known of a render."""

    light: Light
    pitch: float
    gloss: float

    def mirrored(self) -> Label:
        return self._replace(light=replace(self.light, direction=-self.light.direction))


class Clues(NamedTuple):
    """What the head says of a batch. Each is scaled to about the same spread."""

    fall: Tensor
    """(B, 2): the way that shadows fall, right and away. It is short if they are faint or unsure."""
    height: Tensor
    sun: Tensor
    """A logit, or in the truth 0 or 1."""
    top_down: Tensor
    """Likewise, of the picture being a flat lay, which the reader's pitch falls short of."""
    gloss: Tensor
    """Likewise, of the main level surface being glossy."""
    pitch: Tensor
    strength: Tensor
    tints: Tensor
    """(B, 4): logarithms of red and blue over green, for the key and then the ambient light."""

    @classmethod
    def of(cls, labels: Sequence[Label]) -> Clues:
        lights, pitches, glosses = zip(*labels, strict=True)
        rows = [(x.direction, x.height, x.softness, x.strength) for x in lights]
        direction, height, softness, strength = torch.tensor(rows).unbind(-1)
        plainness = (strength * height.deg2rad().cos() / CLEAR_SHADOW).clamp(max=1)
        fall = torch.stack([direction.deg2rad().sin(), direction.deg2rad().cos()], dim=-1)
        colours = torch.tensor([(x.colour, x.ambient) for x in lights]).log()
        return cls(
            fall * plainness[:, None].sqrt(),
            (height - USUAL_HEIGHT) / HEIGHT_SPREAD,
            (softness < SUNLIKE).float(),
            (torch.tensor(pitches) > TOP_DOWN).float(),
            torch.tensor(glosses),
            torch.tensor(pitches) / PITCH_SPREAD - 1,
            2 * strength - 1,
            (colours[..., ::2] - colours[..., 1:2]).flatten(1) / TINT_SPREAD,
        )

    def light(self) -> Light:
        """Of a batch of one. The less evidence there is, the nearer it is to light from above."""
        (right, away), tints = self.fall[0].tolist(), self.tints[0].tolist()
        height, sunniness = float(self.height), float(self.sun.sigmoid())
        strength = _between((float(self.strength) + 1) / 2, *STRENGTHS)
        hardness = max(sunniness, (strength - STRENGTHS[0]) / (STRENGTHS[1] - STRENGTHS[0]))
        softness = SOFTEST + hardness * (HARDEST - SOFTEST)
        evidence = (math.hypot(right, away) - NO_EVIDENCE) / (EVIDENCE - NO_EVIDENCE)
        trust = _between(evidence, 0, 1)
        if sunniness > SURELY_SUN and strength > WEAKEST_SUN:
            softness = SUNS_SOFTNESS
            trust = 1 if trust else 0

        def trusted(read: float, neutral: float) -> float:
            return round(neutral + trust * (read - neutral), 2)

        return Light(
            round(math.degrees(math.atan2(right, away))) if trust else Light.direction,
            trusted(_between(USUAL_HEIGHT + HEIGHT_SPREAD * height, *HEIGHTS), Light.height),
            trusted(softness, Light.softness),
            trusted(strength, Light.strength),
            _colour(*tints[:2]) if trust else WHITE,
            _colour(*tints[2:]) if trust else WHITE,
        )

    def camera_pitch(self, readers: float) -> float:
        """Of a batch of one, with the reader's pitch as a second opinion. A flat lay gives 90."""
        if float(self.top_down) + (readers - STEEP) / PITCH_A_LOGIT > 0:
            return 90.0
        own = PITCH_SPREAD * (float(self.pitch) + 1)
        return round(_between(own + READERS_SHARE * (readers - own), 0, TOP_DOWN))

    def glossiness(self) -> float:
        """Of a batch of one. It is 0 unless the surface is likelier glossy than not."""
        return round(max(0.0, 2 * float(self.gloss.sigmoid()) - 1), 2)


class LightReader(nn.Module):
    """Each patch gives an opinion, and attention weighs them: few patches show a shadow."""

    def __init__(self) -> None:
        super().__init__()
        self.patch = nn.Linear(len(LAYERS) * backbone.WIDTH, WIDTH)
        self.attention = nn.Linear(WIDTH, HEADS)
        self.attended = nn.Linear(HEADS * WIDTH, OUTPUTS)
        self.overall = nn.Linear(len(LAYERS) * backbone.WIDTH, OUTPUTS)
        nn.init.zeros_(self.overall.weight)

    def forward(self, tokens: Tensor) -> Clues:
        """From a batch of `tokens_of`."""
        tokens = tokens * dropout(torch.ones_like(tokens[:, :1]), FEATURE_DROPOUT, self.training)
        hidden = gelu(self.patch(tokens))
        pooled = self.attention(hidden).softmax(dim=1).mT @ hidden
        numbers = (self.attended(pooled.flatten(1)) + self.overall(tokens.mean(dim=1))).float()
        return Clues._make([numbers[:, :2], *numbers[:, 2:8].unbind(-1), numbers[:, 8:]])


def tokens_of(patches: Tensor) -> Tensor:
    """(N, width), from a `Sight`'s patches. Light is broad, so four are averaged into one."""
    return avg_pool2d(patches.movedim(-1, 0).float(), 2).flatten(1).T


def _between(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def _colour(red: float, blue: float) -> Colour:
    channels = [math.exp(TINT_SPREAD * _between(each, -2, 2)) for each in (red, 0, blue)]
    level = sum(weight * each for weight, each in zip(LUMINANCE, channels, strict=True))
    red, green, blue = (round(each / level, 3) for each in channels)
    return red, green, blue
