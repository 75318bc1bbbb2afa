"""A background, and what has been read from it or said of it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from carecom_core.imaging.files import read_picture
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array, to_float, to_linear
from carecom_core.scene.setting import MAP_SIZE, Setting, surface_maps
from carecom_core.scene.stage import Stage, coverage_of, mask_of, read_stage
from carecom_core.scene.tone import Tones


@dataclass(frozen=True, eq=False)
class Scene:
    """Each part is read when it is first needed, and then serves every product."""

    plate: Picture
    mask_in_front: Array | None = None
    """Of the plate's size, 1 on things that hide a product."""
    stage: Stage = Stage()
    setting: Setting | None = None
    """What the models read. `Placement.read` adds it."""

    @cached_property
    def tones(self) -> Tones:
        return Tones.of(self.plate)

    @cached_property
    def overview(self) -> Array:
        """The plate in linear light, at the size of `surfaces`."""
        return to_linear(self.plate.thumbnail(MAP_SIZE))

    @property
    def pitch(self) -> float | None:
        """Degrees downwards, if the stage or the reading says."""
        if self.stage.pitch is None and self.setting:
            return self.setting.pitch
        return self.stage.pitch

    @cached_property
    def surfaces(self) -> Array | None:
        """(len(Surface), H, W), small: how likely each kind is, if the stage or the reading says."""
        return surface_maps(self.plate, self.setting, self.stage.surfaces)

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
