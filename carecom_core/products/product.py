"""A product: its views, each a photo with a matte."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import ndimage

from carecom_core.imaging.box import Box
from carecom_core.imaging.files import convert
from carecom_core.imaging.flags import Flag
from carecom_core.imaging.masks import fit_mask
from carecom_core.imaging.palette import main_colours, opaque_colours
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array, size_of, thinned, to_depth
from carecom_core.products.cutout import Cutout
from carecom_core.products.cutting.keying import sheet_of
from carecom_core.products.facts import Facts
from carecom_core.support.errors import UserError
from carecom_core.support.limits import MAX_VIEWS

ADVICE = "settle it with a box, points or a mask"
FAINTEST, EXPANSE = 12, 7
"""The least alpha level, and the least width in pixels, that count as glass."""
FINGERPRINT_SIZE = 256
RECTANGULAR = 0.96
"""The share of its bounds that a card fills."""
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
    colours: Array | None = None
    """`pixels` without the backdrop's share of the edge, if cutting out has found that."""
    flags: tuple[Flag, ...] = ()

    @classmethod
    def of(cls, pixels: Array, mask: Array, *, transparent: bool = False) -> View:
        """`mask` is white on the product."""
        matte = _without_specks(to_depth(fit_mask(mask, size_of(pixels)), np.uint8))
        return cls(pixels, matte, _bounds(matte), transparent)

    def converted(self, profile: bytes | None) -> View:
        if profile == self.profile:
            return self

        def moved(pixels: Array) -> Array:
            return convert(Picture(pixels, profile=self.profile), profile).pixels

        colours = None if self.colours is None else moved(self.colours)
        return replace(self, pixels=moved(self.pixels), colours=colours, profile=profile)

    def doubted(self, name: str, doubts: Sequence[str]) -> View:
        """With a flag, if there are any doubts about the cut-out of the file `name`."""
        message = f"doubtful cut-out of {Path(name).name}: {'; '.join([*doubts, ADVICE])}"
        return replace(self, flags=(Flag("cutout", message),)) if doubts else self

    def picture(self) -> Picture:
        """The product alone, at the photo's size, with nothing left under the transparency."""
        colours = self.pixels if self.colours is None else self.colours
        shown = colours * (self.matte > 0)[..., None]
        return Picture(shown, to_depth(self.matte, shown.dtype), self.profile)

    @property
    def aspect(self) -> float:
        return self.bounds.width / self.bounds.height

    @cached_property
    def cutout(self) -> Cutout:
        if self.colours is not None:
            return Cutout.of(self.colours, self.matte, self.bounds, from_photo=False)
        return Cutout.of(self.pixels, self.matte, self.bounds, from_photo=not self.transparent)

    @cached_property
    def swatch(self) -> Array:
        """A small RGBA copy of the cut-out, for judging colours."""
        return self.cutout.thumbnail(64)

    @property
    def is_card(self) -> bool:
        """Whether it is a plain rectangle, as a book, a print or a phone is from the front."""
        return bool(self.swatch[..., 3].mean() > RECTANGULAR)

    @cached_property
    def palette(self) -> Array:
        """Its main colours, linear."""
        return main_colours(opaque_colours(self.swatch))

    @cached_property
    def fingerprint(self) -> str:
        """Of the photo's pixels, so it is the same from a file and from a graph."""
        pixels = to_depth(thinned(self.pixels, FINGERPRINT_SIZE), np.uint8)
        return hashlib.sha256(pixels.tobytes()).hexdigest()[:16]

    @cached_property
    def in_a_scene(self) -> bool:
        """Whether the photo shows real surroundings."""
        return not self.transparent and sheet_of(self.pixels) is None


@dataclass(frozen=True, eq=False)
class Product:
    views: tuple[View, ...]
    hero_index: int = 0
    facts: Facts = Facts()
    hero_is_named: bool = False
    """Whether a person chose it, so that no other view may take its place."""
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

    @property
    def flags(self) -> tuple[Flag, ...]:
        """Doubts about its views' cut-outs."""
        return tuple(flag for view in self.views for flag in view.flags)

    def converted(self, profile: bytes | None) -> Product:
        """In a background's colour space. The last conversion is kept for the next background."""
        if all(view.profile == profile for view in self.views):
            return self
        if (product := self._converted.get(profile)) is None:
            product = replace(self, views=tuple(view.converted(profile) for view in self.views))
            self._converted.clear()
            self._converted[profile] = product
        return product


def require_view_count(count: int) -> None:
    if not 1 <= count <= MAX_VIEWS:
        raise UserError(f"a product needs 1 to {MAX_VIEWS} views, and this has {count}")


def _bounds(matte: Array) -> Box:
    """A faint rim does not count, and a faint expanse, such as glass, does."""
    extent = Box.around(matte > 0)
    inner, firm = matte[extent.slices], matte.max() // 8
    expanse = ndimage.grey_opening((inner > 0) & (inner <= firm), EXPANSE, mode="constant")
    return Box.around((inner > firm) | (expanse & (inner > FAINTEST))).moved(extent.x1, extent.y1)


def _without_specks(matte: Array) -> Array:
    bounds = Box.around(matte > 0)
    inner = matte[bounds.slices]
    islands, count = ndimage.label(inner > 0, np.ones((3, 3)))
    if count == 1:
        return matte
    mass = np.bincount(islands.ravel(), inner.ravel())
    return bounds.placed(inner * (mass >= SPECK * mass.max())[islands], size_of(matte))
