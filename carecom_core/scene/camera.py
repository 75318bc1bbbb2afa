"""A pinhole camera at the origin. The world's axes are right, up, and away along level ground."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from carecom_core.imaging.box import Size
from carecom_core.imaging.pixels import Array

FOCAL_LENGTH = 1.6
"""Over the root of the picture's area: about 47 mm on a full-frame camera."""
UP = np.array([0, 1, 0], np.float32)
GRAZING = 1e-3
"""A ray that meets a plane more shallowly than this is taken to meet it far away."""


@dataclass(frozen=True)
class Camera:
    size: Size
    pitch: float
    """Degrees downwards."""

    @classmethod
    def looking_down(cls, size: Size, row: float, angle: float) -> Camera:
        """The camera that sees `row` at `angle` degrees below the horizon."""
        return cls(size, angle - cls(size, 0).angle_at(row))

    @property
    def focal(self) -> float:
        """In pixels."""
        return FOCAL_LENGTH * math.sqrt(self.size[0] * self.size[1])

    def angle_at(self, row: float) -> float:
        return self.pitch + math.degrees(math.atan((row - self.size[1] / 2) / self.focal))

    def rays(self, x: Array | float, y: Array | float) -> Array:
        """(..., 3) through these pixels, each reaching a depth of 1."""
        across, down = (x - self.size[0] / 2) / self.focal, (y - self.size[1] / 2) / self.focal
        own = np.stack(np.broadcast_arrays(across, -down, 1), axis=-1, dtype=np.float32)
        return np.asarray(own @ self._axes)

    def on_plane(self, x: Array | float, y: Array | float, normal: Array = UP) -> Array:
        """Where these pixels see a plane at a distance of 1, whose `normal` faces the camera."""
        rays = self.rays(x, y)
        return np.asarray(rays / np.maximum(-(rays @ normal), GRAZING)[..., None])

    def pixel_size(self, points: Array) -> Array:
        """The length in the world of one pixel, at each point."""
        return np.asarray(points @ self._axes[2] / self.focal)

    def project(self, points: Array) -> tuple[Array, Array]:
        across, up, depth = np.moveaxis(points @ self._axes.T, -1, 0)
        scale = self.focal / np.maximum(depth, GRAZING)
        return self.size[0] / 2 + scale * across, self.size[1] / 2 - scale * up

    @property
    def _axes(self) -> Array:
        """Its own right, up and forward, as rows."""
        sine, cosine = math.sin(math.radians(self.pitch)), math.cos(math.radians(self.pitch))
        return np.array([[1, 0, 0], [0, cosine, sine], [0, -sine, cosine]], np.float32)
