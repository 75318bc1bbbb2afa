"""What a scene says of its walls. Where it is not sure, there is no wall, or it faces the camera."""

import math

import numpy as np

from carecom_core.imaging.box import Box
from carecom_core.imaging.pixels import Array, resize, size_of
from carecom_core.scene.camera import Camera
from carecom_core.scene.scene import Scene
from ftopnet_core.reading.surfaces import Surface

SURELY_WALL = 0.7
CLEARANCE = 0.015
"""Of the plate's height: how far a hanging product is above anything else."""
SKIRTING = 0.07
"""Of the plate's height: what may lie between a surface and its wall."""
FARTHEST = 1.5
"""A wall that is this many times as far away as the surface's back edge does not touch it."""
LEAST_TURN, MOST_TURN = 30.0, 55.0
"""Degrees. A smaller turn cannot be told from the reading's error."""


def is_on_a_wall(scene: Scene, box: Box) -> bool:
    """Whether there is only wall behind the box's lower edge, and for some way below."""
    if (maps := scene.surfaces) is None:
        return False
    reach = max(1, round(CLEARANCE * scene.plate.size[1]))
    below = Box(box.x1, box.y2 - 1, box.x2, box.y2 + reach).grown(0, scene.plate.size)
    wall = maps[Surface.WALL][below.within(scene.plate.frame, size_of(maps[0])).slices]
    return bool(wall.mean(axis=1).min() > SURELY_WALL)


def wall_row(scene: Scene, surface: Array, under: Box) -> float | None:
    """Where a wall rises from `surface` behind `under`, as a share of the plate's height."""
    assert scene.surfaces is not None
    height, columns = len(surface), under.slices[1]
    ended = np.flatnonzero(surface[: under.y2, columns].mean(axis=1)[: under.y1 + 1] < 0.5)
    if not len(ended):
        return None
    edge = int(ended[-1]) + 1
    top = max(0, edge - round(SKIRTING * height))
    if scene.surfaces[Surface.WALL, top:edge, columns].mean(axis=1).max(initial=0) < 0.5:
        return None
    if scene.setting and not scene.stage.surfaces:
        spans, across = scene.setting.spans, (under.x1 + under.x2) / 2 / surface.shape[1]
        wall, back = (
            spans[int(row / height * len(spans)), int(across * len(spans))]
            for row in (top, edge - 1)
        )
        if wall > FARTHEST * back:
            return None
    return edge / height


def wall_turn(scene: Scene, box: Box) -> float:
    """Degrees; positive recedes to the right. Nearness is linear across a plane's picture."""
    if scene.stage.wall_turn is not None or not scene.setting:
        return scene.stage.wall_turn or 0.0
    spans, size = scene.setting.spans, scene.plate.size
    near = box.grown(max(box.size) // 2, size).within(scene.plate.frame, size_of(spans))
    wall = resize(scene.setting.surfaces[Surface.WALL], size_of(spans))
    rows, columns = np.nonzero(wall[near.slices] > SURELY_WALL)
    if len(np.unique(columns)) < len(spans) // 8:
        return 0.0
    across = Camera(size, 0).rays((near.x1 + columns + 0.5) / len(spans) * size[0], 0)[:, 0]
    slope, ahead = np.polyfit(across, 1 / spans[near.slices][rows, columns], 1)
    turn = math.degrees(math.atan2(-slope, ahead))
    return math.copysign(min(abs(turn), MOST_TURN), turn) if abs(turn) > LEAST_TURN else 0.0
