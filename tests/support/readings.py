"""A reading that is known exactly: a wall over a floor, with a table, a seat and a thing."""

import torch
from torch.nn.functional import one_hot

from ftopnet_core.geometry import rasterise
from ftopnet_core.reading.reading import CELLS, Reading
from ftopnet_core.reading.surfaces import Surface

AREAS = {
    Surface.WALL: (0, 0, 1, 0.5),
    Surface.FLOOR: (0, 0.75, 1, 1),
    Surface.TABLE: (0.05, 0.55, 0.5, 0.68),
    Surface.SEAT: (0.6, 0.55, 0.95, 0.68),
}
THING = 0.2, 0.4, 0.35, 0.68
SHAPE = 1.5


def room(span=2.0, without=(), **changes):
    labels = torch.zeros(CELLS, CELLS, dtype=torch.long)
    for surface, box in [*AREAS.items(), (Surface.OCCUPIED, THING)]:
        if surface not in without:
            labels[rasterise(torch.tensor(box), CELLS) > 0.5] = surface
    parts = {
        "surfaces": one_hot(labels, len(Surface)).float(),
        "spans": torch.full((CELLS, CELLS), span),
        "pitch": 10.0,
        "has_cue": True,
        "shape": SHAPE,
        "sharpness": torch.zeros(CELLS, CELLS),
        "tokens": torch.zeros(1, 1),
    }
    return Reading(**parts | changes)
