"""A reading, with what a stage knows better."""

from dataclasses import replace

import torch
from torch.nn.functional import one_hot

from carecom_core.scene.stage import Point, Stage, mask_of
from ftopnet_core.reading.reading import CELLS, Reading
from ftopnet_core.reading.surfaces import Surface


def staged(reading: Reading, stage: Stage) -> Reading:
    """A ruler sets the level of the scale, and leaves its perspective as it was read."""
    surfaces = reading.surfaces.clone()
    for patch in stage.surfaces:
        inside = torch.tensor(mask_of([patch.polygon], (CELLS, CELLS))) > 0
        surfaces[inside] = one_hot(torch.tensor(Surface[patch.kind.upper()]), len(Surface)).float()
    reading = replace(reading, surfaces=surfaces)
    if stage.pitch is not None:
        reading = replace(reading, pitch=stage.pitch)
    if ruler := stage.ruler:
        gain = ruler.frame_height_cm / frame_height_cm(reading, ruler.at)
        reading = replace(reading, spans=gain * reading.spans, has_cue=True)
    return reading


def frame_height_cm(reading: Reading, at: Point) -> float:
    column, row = (min(int(share * CELLS), CELLS - 1) for share in at)
    return 100 * float(reading.spans[row, column])
