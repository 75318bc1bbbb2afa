"""Reading a product in two parts: its files, on any thread, and then what must be cut out."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from carecom_core.imaging.files import read_picture
from carecom_core.imaging.pixels import Array, to_float
from carecom_core.products.cutting.cutter import Cutter
from carecom_core.products.cutting.photo import Photo, accompanied, as_companion
from carecom_core.products.cutting.prompts import Prompt
from carecom_core.products.facts import Facts
from carecom_core.products.folders import ViewFiles, find_hero, find_views
from carecom_core.products.listing import listed_facts
from carecom_core.products.mask_files import is_silhouette, read_mask_of
from carecom_core.products.product import Product, View
from carecom_core.products.views import from_mask, from_transparency, is_opaque, is_painted_over
from carecom_core.support.errors import UserError, about

MASK_EDITOR = "clipspace"
"""How the names of the files from ComfyUI's mask editor start."""


@dataclass(frozen=True)
class Uncut:
    """A product whose files have been read."""

    sources: Sequence[View | Photo]
    hero_index: int
    facts: Facts
    hero_is_named: bool = False

    def product(self, views: Sequence[View]) -> Product:
        return Product(tuple(views), self.hero_index, self.facts, self.hero_is_named)


def read_product(
    path: Path,
    view: str | None = None,
    *,
    hero_only: bool = False,
    facts: Facts = Facts(),
    cutter: Cutter | None = None,
) -> Product:
    """The product at `path`, with the view named `view` as its hero. Bare photos are cut out.

    `facts` take the place of those in `products.csv`.
    """
    uncut = read_files(path, view, hero_only=hero_only, facts=facts)
    return uncut.product((cutter or Cutter()).views(uncut.sources))


def read_files(
    path: Path, view: str | None = None, *, hero_only: bool = False, facts: Facts = Facts()
) -> Uncut:
    files = find_views(path)
    hero, facts = find_hero(files, view), facts.over(listed_facts(path))
    wanted = [hero] if hero_only else range(len(files))
    return Uncut(read_sources(files, wanted), wanted.index(hero), facts, view is not None)


def read_sources(
    files: Sequence[ViewFiles], wanted: Sequence[int], hint: Prompt = Prompt()
) -> list[View | Photo]:
    """The `wanted` views, each bare photo with its companions. A hint overrules any matte."""
    sources = {n: _hinted(files[n].photo, hint) if hint else read_source(files[n]) for n in wanted}

    @cache
    def companion(index: int) -> Array | None:
        with suppress(UserError):  # A view that is not wanted need not be sound.
            return as_companion(sources.get(index) or read_source(files[index]))
        return None

    return [accompanied(sources[n], n, len(files), companion) for n in wanted]


def read_view(files: ViewFiles, cutter: Cutter | None = None) -> View:
    return (cutter or Cutter()).views([read_source(files)])[0]


def read_source(files: ViewFiles) -> View | Photo:
    """A view if the files say where the product is, and otherwise a photo to cut out."""
    picture = read_picture(files.photo)
    if files.mask:
        mask = read_mask_of(picture, files.photo, files.mask)
        with about(files.mask):
            return from_mask(picture, mask)
    with about(files.photo):
        opaque, alpha = replace(picture, alpha=None), picture.alpha
        if alpha is None or is_opaque(alpha):
            if is_silhouette(picture):
                raise UserError(
                    "is a mask without its photo; name it as mug_mask.png is named for mug.jpg"
                )
            return Photo(opaque, str(files.photo))
        if files.photo.name.startswith(MASK_EDITOR) or is_painted_over(picture, alpha):
            return from_mask(opaque, 1 - to_float(alpha))
        return from_transparency(picture, alpha, files.photo.name)


def _hinted(path: Path, hint: Prompt) -> Photo:
    picture = read_picture(path)
    with about(path):
        return Photo.hinted(picture, str(path), hint)
