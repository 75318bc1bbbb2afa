"""A background, and what has been read from it."""

from dataclasses import dataclass
from functools import cached_property

from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array
from carecom_core.scene.light import Lighting


@dataclass(frozen=True, eq=False)
class Scene:
    """Each part is read when it is first needed, and then serves every product."""

    plate: Picture
    in_front: Array | None = None
    """A mask of the plate's size, 1 on things that hide a product."""

    @cached_property
    def lighting(self) -> Lighting:
        return Lighting.of(self.plate)
