"""A product: its views, each a photo with a matte."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from carecom_core.imaging.box import Box
from carecom_core.imaging.files import convert
from carecom_core.imaging.masks import fit_mask
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array, size_of, to_depth
from carecom_core.products.cutout import Cutout
from carecom_core.products.packshot import backdrop_of, packshot_matte
from carecom_core.support.errors import UserError
from carecom_core.support.limits import MAX_VIEWS

SPECK = 0.002
"""Islands below this share of the largest are dust left by the masking tool."""


@dataclass(frozen=True, eq=False)
class View:
    pixels: Array
    """(H, W, 3) of any depth."""
    matte: Array
    """(H, W) uint8, 255 on the product."""
    bounds: Box
    transparent: bool
    """Whether the matte came as transparency, so that what lies outside it is not a photo."""
    profile: bytes | None = None

    @classmethod
    def of(cls, pixels: Array, mask: Array | None = None, *, transparent: bool = False) -> View:
        """`mask` is white on the product. Without one, the backdrop must be plain."""
        matte = packshot_matte(pixels) if mask is None else fit_mask(mask, size_of(pixels))
        matte = _without_specks(to_depth(matte, np.uint8))
        return cls(pixels, matte, Box.around(matte > matte.max() // 8), transparent)

    def converted(self, profile: bytes | None) -> View:
        if profile == self.profile:
            return self
        pixels = convert(Picture(self.pixels, profile=self.profile), profile).pixels
        return replace(self, pixels=pixels, profile=profile)

    @property
    def aspect(self) -> float:
        return self.bounds.width / self.bounds.height

    @cached_property
    def cutout(self) -> Cutout:
        return Cutout.of(self.pixels, self.matte, self.bounds, from_photo=not self.transparent)

    @cached_property
    def swatch(self) -> Array:
        """A small RGBA copy of the cut-out, for judging colours."""
        return self.cutout.thumbnail(64)

    @cached_property
    def in_a_scene(self) -> bool:
        """Whether the photo shows real surroundings."""
        return not self.transparent and backdrop_of(self.pixels) is None


@dataclass(frozen=True, eq=False)
class Product:
    views: tuple[View, ...]
    hero_index: int = 0
    _converted: dict[bytes | None, Product] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        require_view_count(len(self.views))
        if not 0 <= self.hero_index < len(self.views):
            raise UserError(
                f"there is no view {self.hero_index}: the views are 0 to {len(self.views) - 1}"
            )

    @property
    def hero(self) -> View:
        return self.views[self.hero_index]

    def converted(self, profile: bytes | None) -> Product:
        """In a background's colour space. The last conversion is kept for the next background."""
        if all(view.profile == profile for view in self.views):
            return self
        if (product := self._converted.get(profile)) is None:
            product = Product(
                tuple(view.converted(profile) for view in self.views), self.hero_index
            )
            self._converted.clear()
            self._converted[profile] = product
        return product


def require_view_count(count: int) -> None:
    if not 1 <= count <= MAX_VIEWS:
        raise UserError(f"a product needs 1 to {MAX_VIEWS} views, and this has {count}")


def _without_specks(matte: Array) -> Array:
    bounds = Box.around(matte > 0)
    inner = matte[bounds.slices]
    islands, count = ndimage.label(inner > 0, np.ones((3, 3)))
    if count == 1:
        return matte
    mass = np.bincount(islands.ravel(), inner.ravel())
    return bounds.placed(inner * (mass >= SPECK * mass.max())[islands], size_of(matte))
