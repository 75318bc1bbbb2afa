"""What has been read from one background, on a square grid of its fractions."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, avg_pool2d, max_pool2d

from ftopnet_core.backbone import Backbone
from ftopnet_core.geometry import squash
from ftopnet_core.light import Light
from ftopnet_core.reading.lighting import LightReader, tokens_of
from ftopnet_core.reading.reader import Outputs, Panel
from ftopnet_core.reading.sight import grid_for, look

CELLS = 96
PATCHES = 1200
"""Twice as many as the reader learned on, so that thin surfaces show."""
LEAST_CUE = 0.6
TOKENS_A_SIDE = 14
SCALE_GAIN, SCALE_SHIFT = 1.32, 0.17
"""On photos, the reader's logarithms of scale shrink towards their mean. This undoes it."""
DETAIL_SIZE = 4 * CELLS


@dataclass(frozen=True)
class Reading:
    surfaces: Tensor
    """(CELLS, CELLS, len(Surface)): probabilities."""
    spans: Tensor
    """(CELLS, CELLS): the metres that the picture's height spans at each point's depth."""
    pitch: float
    """Degrees downwards."""
    has_cue: bool
    """Whether anything tells the scale."""
    shape: float
    """The picture's width over its height."""
    sharpness: Tensor
    """(CELLS, CELLS): the strength of the finest edges nearby."""
    tokens: Tensor
    """(TOKENS_A_SIDE ** 2, width): the reader's features, which FTOPNet may start from."""
    light: Light = Light()
    gloss: float = 0.0
    camera_pitch: float | None = None
    """With the light reader's opinion. `pitch` falls short on photos from above."""

    @classmethod
    def of(cls, outputs: Outputs, shape: float, sharpness: Tensor | None = None) -> Reading:
        """From a batch of one."""
        surfaces, log_extents, pitch, cue, hidden = (each[0].float().cpu() for each in outputs)
        extents = (SCALE_GAIN * squash(log_extents[None], CELLS)[0] + SCALE_SHIFT).exp()
        return cls(
            squash(surfaces, CELLS).softmax(dim=0).movedim(0, -1),
            extents / math.sqrt(shape),
            float(pitch),
            bool(cue.sigmoid() > LEAST_CUE),
            shape,
            torch.zeros(CELLS, CELLS) if sharpness is None else sharpness,
            adaptive_avg_pool2d(hidden, TOKENS_A_SIDE).flatten(1).T,
        )


def read(
    backbone: Backbone,
    reader: Panel,
    picture: Tensor,
    shape: float,
    light_reader: LightReader | None = None,
) -> Reading:
    sight = look(backbone, picture, grid_for(shape, PATCHES))
    outputs = reader(sight.whole[None].float(), sight.patches[None].float())
    reading = Reading.of(outputs, shape, sharpness_of(picture))
    if light_reader is None:
        return reading
    clues = light_reader(tokens_of(sight.patches)[None])
    pitch = clues.camera_pitch(reading.pitch)
    return replace(reading, light=clues.light(), gloss=clues.glossiness(), camera_pitch=pitch)


def sharpness_of(picture: Tensor) -> Tensor:
    tone = squash(picture.mean(dim=0, keepdim=True), DETAIL_SIZE)
    fine = (tone - avg_pool2d(tone, 3, 1, 1, count_include_pad=False)).abs()
    return max_pool2d(fine, DETAIL_SIZE // CELLS)[0]
