"""What the models read from a plate, in a form that needs no torch."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import numpy as np
from pydantic import TypeAdapter
from scipy import ndimage

from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array, limited, luminance, resize, size_of
from carecom_core.scene.stage import Patch, mask_of
from carecom_core.support.stash import Arrays
from ftopnet_core.light import Light
from ftopnet_core.reading.surfaces import Surface

if TYPE_CHECKING:
    from ftopnet_core.reading.reading import Reading

MAP_SIZE = 512
SNAP = 0.035
"""As a share of the map's size: the window within which a surface's edge finds the picture's."""
FAINTEST_EDGE = 0.03


@dataclass(frozen=True, eq=False)
class Setting:
    light: Light
    pitch: float
    """Degrees downwards."""
    surfaces: Array
    """(len(Surface), H, W): probabilities, of the plate at `MAP_SIZE`."""
    spans: Array
    """(cells, cells), in proportion to each point's distance."""
    gloss: float = 0.0
    """How sure it is that the main level surface is glossy."""

    @classmethod
    def of(cls, plate: Picture, read: Arrays) -> Setting:
        """From `arrays_of`. The reader's coarse surfaces are drawn to the plate's own edges."""
        guide = luminance(plate.thumbnail(MAP_SIZE))
        surfaces = np.stack([_guided(coarse, guide) for coarse in read["surfaces"]])
        light = TypeAdapter(Light).validate_json(read["light"].item())
        return cls(light, read["pitch"].item(), surfaces, read["spans"], read["gloss"].item())


def arrays_of(reading: Reading) -> Arrays:
    """All that a `Setting` needs of a reading, in a form that can be stored."""
    return {
        "light": np.array(json.dumps(asdict(reading.light))),
        "pitch": np.array(reading.pitch if reading.camera_pitch is None else reading.camera_pitch),
        "surfaces": np.moveaxis(reading.surfaces.numpy(), 2, 0),
        "spans": reading.spans.numpy(),
        "gloss": np.array(reading.gloss),
    }


def surface_maps(plate: Picture, setting: Setting | None, patches: Sequence[Patch]) -> Array | None:
    """The reading under a stage's patches. All are 0 where nothing is known."""
    if not patches:
        return setting.surfaces if setting else None
    size = limited(plate.size, MAP_SIZE)
    maps = setting.surfaces.copy() if setting else np.zeros((len(Surface), *size[::-1]), np.float32)
    for patch in patches:
        inside = np.asarray(mask_of([patch.polygon], size), bool)
        maps[:, inside] = np.eye(len(Surface))[Surface[patch.kind.upper()], :, None]
    return maps


def _guided(coarse: Array, guide: Array) -> Array:
    """The guided filter (He, Sun and Tang, 2010)."""
    values = resize(np.ascontiguousarray(coarse), size_of(guide))
    window = 2 * round(SNAP * max(guide.shape) / 2) + 1

    def mean(plane: Array) -> Array:
        return np.asarray(ndimage.uniform_filter(plane, window, mode="nearest"))

    guide_mean, values_mean = mean(guide), mean(values)
    covariance = mean(guide * values) - guide_mean * values_mean
    variance = mean(guide * guide) - guide_mean**2
    slope = covariance / (variance + FAINTEST_EDGE**2)
    return (mean(slope) * guide + mean(values_mean - slope * guide_mean)).clip(0, 1)
