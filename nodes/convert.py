"""Between the host's tensors and the core's types. Nothing given is ever modified."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.flags import Flag
from carecom_core.imaging.layers import Layers
from carecom_core.imaging.masks import clean, fit_mask, large_parts
from carecom_core.imaging.metadata import Metadata
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array, to_depth, to_float
from carecom_core.products.facts import Facts, parse_height, parse_stance
from carecom_core.products.product import Product
from carecom_core.renderers.edit.brief import Brief
from carecom_core.scene.stage import Stage
from carecom_core.support.errors import UserError, about

from .sockets import NOT_GIVEN, SOURCE_VIEWS

PROFILE, ORIGIN = "carecom_profile", "carecom_origin"
_ORIGINS = WeakKeyDictionary[Picture, "Origin"]()
SPECK = 0.02
"""Parts of a box's mask below this share of the largest are stray touches of the brush."""


@dataclass(frozen=True)
class Origin:
    stage: Stage = Stage()
    file: Path | None = None


@dataclass(frozen=True)
class Colour:
    """What an IMAGE cannot carry."""

    profile: bytes | None = None
    dtype: Any = np.uint8
    metadata: Metadata = Metadata()

    def applied_to(self, picture: Picture) -> Picture:
        alpha = None if picture.alpha is None else to_depth(picture.alpha, self.dtype)
        return Picture(
            to_depth(picture.pixels, self.dtype), alpha, self.profile, metadata=self.metadata
        )


def to_pictures(batch: Tensor) -> list[Picture]:
    frames = batch.detach().cpu().float().numpy()
    if frames.shape[-1] == 1:
        frames = frames.repeat(3, axis=-1)
    pictures = [
        Picture(frame[..., :3], frame[..., 3] if frame.shape[2] > 3 else None) for frame in frames
    ]
    _ORIGINS.update(dict.fromkeys(pictures, getattr(batch, ORIGIN, Origin())))
    return pictures


def origin_of(picture: Picture) -> Origin:
    """What its IMAGE was tagged with."""
    return _ORIGINS.get(picture, Origin())


def stage_of(picture: Picture) -> Stage:
    return origin_of(picture).stage


def tagged(batch: Tensor, profile: bytes | None, origin: Origin = Origin()) -> Tensor:
    """The IMAGE itself, which remembers these until a node makes a new one from it."""
    setattr(batch, PROFILE, profile)
    setattr(batch, ORIGIN, origin)
    return batch


def to_tagged_pictures(batch: Tensor) -> list[Picture]:
    return [replace(each, profile=getattr(batch, PROFILE, None)) for each in to_pictures(batch)]


def to_masks(batch: Tensor) -> list[Array]:
    return list(batch.detach().cpu().float().reshape(-1, *batch.shape[-2:]).numpy())


def to_tensor(array: Array) -> Tensor:
    """One IMAGE or MASK."""
    return torch.from_numpy(np.ascontiguousarray(to_float(array)))[None]


def to_host_box(box: Box) -> dict[str, int]:
    return {"x": box.x1, "y": box.y1, "width": box.width, "height": box.height}


def to_host_boxes(value: Any) -> list[Any]:
    """One box, or a list for each picture. Of a detector's the first counts, and of our places all."""
    entries = [value] if isinstance(value, dict) else value
    if not all(entries) or not entries:
        raise UserError("box: no box was found for one of the pictures")
    lists = [[entry] if isinstance(entry, dict) else entry for entry in entries]
    return [box for boxes in lists for box in (boxes if "place" in boxes[0] else boxes[:1])]


def to_facts(height: str, stance: str) -> Facts:
    """From `sockets.facts_inputs`."""
    return Facts(
        parse_height(height) if height.strip() else None,
        None if stance == NOT_GIVEN else parse_stance(stance),
    )


def to_text(flags: Sequence[Flag]) -> str:
    return "; ".join(flag.message for flag in flags)


def to_box(box: dict[str, float] | None, mask: Array | None, size: Size) -> Box:
    """From the `box` and `box_mask` inputs."""
    if box is not None and mask is not None:
        raise UserError("box and box_mask are both connected; disconnect one")
    if box is None and mask is None:
        raise UserError("connect either box or box_mask, to say where the product goes")
    if box is not None:
        x, y = box["x"], box["y"]
        return Box.rounded([x, y, x + box["width"], y + box["height"]]).inside(size)
    assert mask is not None
    with about("box_mask"):
        Box.around(clean(mask) > 0)
        mask = fit_mask(mask, size)
        return Box.around(large_parts(mask >= mask.max() / 2, SPECK))


def optional_mask(name: str, mask: Array | None, size: Size) -> Array | None:
    """None for an empty mask too, such as Load Image's placeholder."""
    if mask is None or not clean(mask).any():
        return None
    with about(name):
        return fit_mask(mask, size)


def in_colour(product: Product, profile: bytes | None) -> Product:
    """In the background's numbers, and untagged like the IMAGE that holds that background."""
    converted = product.converted(profile)
    if converted.hero.profile is None:
        return converted
    return replace(converted, views=tuple(replace(view, profile=None) for view in converted.views))


def source_outputs(brief: Brief) -> tuple[Any, ...]:
    """The values of Edit Source's outputs."""
    pictures = map(to_tensor, (brief.pixels, brief.mask(), *brief.views(SOURCE_VIEWS)))
    return *pictures, brief.order.seed, *brief.window.size, brief


def composite(
    layers: Layers, background: Picture
) -> tuple[Tensor, Tensor, tuple[Layers, Picture], str]:
    """The values of `sockets.composite_outputs`."""
    pixels = layers.onto(background).channels()
    return (
        to_tensor(pixels),
        to_tensor(layers.edit_mask(background.size)),
        (layers, background),
        to_text(layers.flags),
    )
