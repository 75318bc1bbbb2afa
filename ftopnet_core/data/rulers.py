"""Labels from annotated photos: things of a known size are rulers."""

import math

import numpy as np

from ftopnet_core.data.labelled import Labelled
from ftopnet_core.data.scene import Instance, Scene
from ftopnet_core.reading.surfaces import UNKNOWN

OPEN_LICENCES = {4, 7, 8}
"""COCO's numbers for CC BY, no known restrictions, and works of the US government."""

HEIGHTS = {
    "person": 1.68,
    "chair": 0.88,
    "car": 1.5,
    "bus": 3.1,
    "refrigerator": 1.75,
    "toilet": 0.72,
    "fire hydrant": 0.75,
    "horse": 1.8,
    "cow": 1.45,
    "bench": 0.85,
    "couch": 0.95,
    "motorcycle": 1.15,
    "bicycle": 1.05,
    "microwave": 0.3,
    "tv": 0.42,
    "dog": 0.55,
    "sheep": 0.85,
}
LENGTHS = {
    "bottle": 0.23,
    "cup": 0.115,
    "wine glass": 0.2,
    "bowl": 0.17,
    "apple": 0.08,
    "orange": 0.08,
    "pizza": 0.3,
    "donut": 0.095,
    "sandwich": 0.15,
    "hot dog": 0.17,
    "fork": 0.16,
    "knife": 0.18,
    "laptop": 0.38,
    "keyboard": 0.42,
    "mouse": 0.1,
    "cell phone": 0.11,
    "remote": 0.15,
    "bed": 2.1,
    "banana": 0.2,
    "scissors": 0.18,
    "cat": 0.45,
    "toothbrush": 0.17,
    "broccoli": 0.09,
    "spoon": 0.14,
}
"""Typical metres of a thing's box: its height, or its longer side. These are model-labelled."""
UPRIGHT = 2.3
"""A person whose box is this much taller than wide is taken to stand, and to be whole."""
EDGE, LEAST_SIDE = 0.01, 0.04


def labelled_photo(scene: Scene) -> Labelled:
    """It has no surfaces. Marking only its things would teach that all of a photo is occupied."""
    spans = np.full(scene.size[::-1], np.nan)
    for instance in scene.instances:
        if not instance.crowd and (span := _span(instance, scene.shape)):
            x1, y1, x2, y2 = instance.box  # Its lower part, and the ground just before it.
            spans[scene.slices((x1, (y1 + y2) / 2, x2, min(1, y2 + 0.02)))] = span
    pixels = (scene.pixels() * 255).round().byte().movedim(0, -1).numpy()
    return Labelled(pixels, np.full(spans.shape, UNKNOWN, np.uint8), spans, math.nan)


def _span(instance: Instance, shape: float) -> float | None:
    """The metres that the picture's height spans at a thing that is seen whole."""
    x1, y1, x2, y2 = instance.box
    wide, tall = (x2 - x1) * shape, y2 - y1
    whole_height, whole_width = y1 > EDGE and y2 < 1 - EDGE, x1 > EDGE and x2 < 1 - EDGE
    if not whole_height or max(wide, tall) < LEAST_SIDE:
        return None
    if instance.category == "person" and tall < UPRIGHT * wide:
        return None
    if instance.category == "chair" and tall < 1.2 * wide:  # Mostly hidden by a table.
        return None
    if instance.category in HEIGHTS:
        return HEIGHTS[instance.category] / tall
    if instance.category in LENGTHS and whole_width:
        return LENGTHS[instance.category] / max(wide, tall)
    return None
