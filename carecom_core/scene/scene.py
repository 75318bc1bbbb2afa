"""A background, and what has been read from it or said of it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from carecom_core.imaging.files import read_picture
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array, to_float
from carecom_core.scene.light import Lighting
from carecom_core.scene.stage import Stage, coverage_of, mask_of, read_stage


@dataclass(frozen=True, eq=False)
class Scene:
    """Each part is read when it is first needed, and then serves every product."""

    plate: Picture
    mask_in_front: Array | None = None
    """Of the plate's size, 1 on things that hide a product."""
    stage: Stage = Stage()

    @cached_property
    def lighting(self) -> Lighting:
        return Lighting.of(self.plate)

    @cached_property
    def in_front(self) -> Array | None:
        """By the mask, and by the stage."""
        if not self.stage.in_front:
            return self.mask_in_front
        staged = to_float(coverage_of(self.stage.in_front, self.plate.size))
        return staged if self.mask_in_front is None else np.maximum(staged, self.mask_in_front)

    @cached_property
    def keep_out(self) -> Array | None:
        return mask_of(self.stage.keep_out, self.plate.size)


def read_scene(path: Path) -> Scene:
    """A background with its stage, if it has one."""
    return Scene(read_picture(path), stage=read_stage(path))
