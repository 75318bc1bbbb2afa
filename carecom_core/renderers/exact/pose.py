"""How a product is set in its scene: on which plane, and seen from what angle."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from carecom_core.imaging.box import Box
from carecom_core.imaging.pixels import Array
from carecom_core.products.product import View
from carecom_core.renderers.exact.feet import Feet
from carecom_core.scene.camera import UP, Camera
from carecom_core.scene.scene import Scene
from carecom_core.scene.walls import is_on_a_wall, wall_turn
from ftopnet_core.light import TOP_DOWN
from ftopnet_core.profile import Stance

USUAL_ANGLE = 16.0
"""Degrees that a camera looks down at a product's foot, when nothing says."""
LEAST_ANGLE, LEAST_FOR_LYING = 8.0, 20.0
CARD, CUSHION, BLOCK = 0.07, 0.7, 1.0
"""Thicknesses, over the shorter side."""
HOOK = 0.015
"""The gap behind a hanging product, over its shorter side."""


@dataclass(frozen=True, eq=False)
class Pose:
    camera: Camera
    angle: float
    """Degrees that the camera looks down at it."""
    stance: Stance
    """As it is drawn. Under a camera that looks straight down, everything lies."""
    normal: Array
    """Of the plane that it rests on."""
    thickness: float = CUSHION
    gap: float = 0.0
    is_card: bool = False
    is_laid: bool = False
    """Whether its photo is to be laid into that plane's perspective."""

    @property
    def stands(self) -> bool:
        return self.stance == "standing"

    @property
    def view_angle(self) -> float:
        """Degrees downwards that the photo is taken to look. A laid card was shot from above."""
        return 90 if self.is_laid and self.stance == "lying" else self.angle

    @classmethod
    def of(
        cls,
        view: View,
        scene: Scene,
        box: Box,
        stance: Stance | None,
        tallness: float | None = None,
    ) -> Pose:
        """Without a `stance`, the scene decides."""
        size, cover = scene.plate.size, view.swatch[..., 3]
        is_card = view.is_card
        pitch = scene.pitch
        angle = USUAL_ANGLE if pitch is None else Camera(size, pitch).angle_at(box.y2)
        is_top_down = pitch is not None and pitch > TOP_DOWN

        hangs = stance == "hanging" or (stance is None and is_on_a_wall(scene, box))
        if hangs and not is_top_down:
            turn = math.radians(wall_turn(scene, box))
            normal = np.array([math.sin(turn), 0, -math.cos(turn)], np.float32)
            thickness = CARD if is_card else CUSHION
            is_laid = is_card and turn != 0
            return cls(Camera(size, 0), 0, "hanging", normal, thickness, HOOK, is_card, is_laid)
        if is_top_down or (stance == "lying" and pitch is None):
            camera = Camera(size, pitch if is_top_down and pitch else 90)
            if tallness:
                return cls(camera, camera.pitch, "lying", UP, tallness * box.width / min(box.size))
            thickness = CARD if is_card else BLOCK if stance == "standing" else CUSHION
            return cls(camera, camera.pitch, "lying", UP, thickness, is_card=is_card)
        if stance == "lying" and is_card:
            angle = max(angle, LEAST_FOR_LYING)
            camera = Camera.looking_down(size, box.y2, angle)
            return cls(camera, angle, "lying", UP, CARD, is_card=True, is_laid=True)
        return replace(_standing(cover, scene, box, angle), is_card=is_card)


def _standing(cover: Array, scene: Scene, box: Box, angle: float) -> Pose:
    """Feet that are far apart in the photo need a camera high enough to put them all down."""
    silhouette = cover > 0.2 * cover.max()
    rise = Feet.of(silhouette).rise * box.height / len(cover)
    needed = math.degrees(math.atan(rise / box.width))
    angle = min(max(angle, needed, LEAST_ANGLE), TOP_DOWN)
    return Pose(Camera.looking_down(scene.plate.size, box.y2 - rise, angle), angle, "standing", UP)
