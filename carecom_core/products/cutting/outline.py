"""Which pixels of a photo are the product: SAM's outline, put right against the backdrop."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from carecom_core.imaging.box import Box
from carecom_core.imaging.masks import border_of, large_parts
from carecom_core.imaging.pixels import BICUBIC, Array, blur, limited, resize, size_of
from carecom_core.imaging.regions import Regions
from carecom_core.products.cutting import saliency, selection
from carecom_core.products.cutting.backdrop import SUSPECT, Backdrop
from carecom_core.products.cutting.edges import SPECK, tidy
from carecom_core.products.cutting.photo import Photo
from carecom_core.products.cutting.prompts import Ask, Prompt, grid_for
from carecom_core.products.cutting.redrawing import completed, redrawn
from carecom_core.products.cutting.saliency import Patches
from carecom_core.products.cutting.selection import Paper, Selection
from carecom_core.support.errors import UserError

if TYPE_CHECKING:
    from carecom_core.products.cutting.models import CuttingModels

WORKING_SIZE = 1024
CLOSE_UP = 0.55
"""A product that spans less of its photo than this is shown to SAM again, cropped."""
MARGIN = 0.12
LOOSE_END = 0.003
"""As a share of the product: with more than this missed, SAM is asked again."""
NOTHING = "no product stands out in it; point at one, or give it a mask"


@dataclass(frozen=True, eq=False)
class Outline:
    """The arrays show `region` of the photo, at no more than `WORKING_SIZE`."""

    region: Box
    pixels: Array
    logits: Array
    """SAM's, before the backdrop had its say."""
    product: Array
    backdrop: Backdrop | None
    possible_gaps: Array
    selection: Selection


def working_copy(photo: Photo, region: Box) -> Array:
    pixels = photo.picture.pixels[region.slices]
    return resize(pixels, limited(region.size, WORKING_SIZE), BICUBIC).clip(0, 1)


def find_outline(models: CuttingModels, photo: Photo, whole: Array) -> Outline:
    """`whole` is the working copy of all the photo."""
    ask = models.sam.embed(whole)
    belief, chosen = _choose(models, ask, photo, whole)
    _require_product(chosen.logits)

    region, pixels, parts = photo.picture.frame, whole, chosen.parts
    cells, grid = Box.around(chosen.logits > 0), size_of(belief)
    if max(cells.size) < CLOSE_UP * max(grid):
        cells = cells.grown(round(MARGIN * max(cells.size)) + 2, grid)
        region = cells.within(Box(0, 0, *grid), region.size)
        pixels = working_copy(photo, region)
        ask, grid = models.sam.embed(pixels), grid_for(size_of(pixels))
        belief, *parts = (resize(each[cells.slices], grid, BICUBIC) for each in (belief, *parts))

    coarse = redrawn(ask, parts, photo.hint.within(region, grid))
    logits, belief = _enlarged(coarse, pixels), resize(belief, size_of(pixels))
    backdrop = Backdrop.behind(pixels, (logits > 0) | (belief > SUSPECT))
    backdrop = backdrop or Backdrop.behind(pixels, logits > 0)
    if backdrop is None:
        return Outline(
            region, pixels, logits, logits > 0, None, np.zeros(logits.shape, bool), chosen
        )

    missed = backdrop.missed_parts(logits, belief, broad=chosen.on_paper)
    if chosen.on_paper and missed.sum() > LOOSE_END * (logits > 0).sum():
        paper = backdrop.bare | (backdrop.coloured & backdrop.shadowy)
        loose_ends, paper = (
            resize(each.astype(np.float32), grid) > 0.3 for each in (missed, paper)
        )
        logits = _enlarged(completed(ask, coarse, loose_ends, paper), pixels)
        missed = backdrop.missed_parts(logits, belief, broad=chosen.on_paper)
    gaps, possible_gaps = backdrop.likely_gaps(logits)
    product = _corrected(logits > 0, gaps, missed, photo.hint.within(region, size_of(pixels)))
    return Outline(region, pixels, logits, product, backdrop, possible_gaps, chosen)


def _enlarged(coarse: Array, pixels: Array) -> Array:
    logits = resize(tidy(coarse), size_of(pixels), BICUBIC)
    _require_product(logits)
    return logits


def _require_product(logits: Array) -> None:
    if not (logits > 0).any():
        raise UserError(NOTHING)


def _choose(models: CuttingModels, ask: Ask, photo: Photo, whole: Array) -> tuple[Array, Selection]:
    """The belief in each cell of SAM's grid, and the masks that fit it."""
    grid, patches = grid_for(size_of(whole)), models.patches(whole)
    companions = [models.patches(companion) for companion in photo.companions]
    paper = _paper(whole, patches)
    # Among views that show surroundings, one that looks plain is more likely a tidy scene.
    on_paper = (bool(_paper(*each)) for each in zip(photo.companions, companions, strict=True))
    if paper and 2 * sum(on_paper) >= len(companions):
        belief, taste = saliency.on_plain_backdrop(patches), selection.EVERYTHING
    else:
        belief = saliency.among_other_things(patches, companions)
        taste = selection.ONE_THING if companions else selection.ONE_SUBJECT
    belief = resize(belief, grid)
    if photo.hint:
        return belief, selection.as_told(ask, photo.hint.within(photo.picture.frame, grid), belief)
    return belief, selection.select(ask, belief, taste, paper)


def _paper(pixels: Array, patches: Patches) -> Paper | None:
    """None unless the photo is a packshot, on one sheet that reaches most of its border."""
    grid = grid_for(size_of(pixels))
    belief = resize(saliency.on_plain_backdrop(patches), grid)
    backdrop = Backdrop.behind(resize(pixels, grid), blur(belief, 2) > 0.15)
    if not (
        backdrop and backdrop.is_plain and border_of(backdrop.shadowy | backdrop.bare).mean() > 0.85
    ):
        return None
    return Paper(backdrop.bare, shadow=backdrop.shadowy & (backdrop.shade < 0.85))


def _corrected(product: Array, gaps: Array, missed: Array, hint: Prompt) -> Array:
    """With its gaps opened and its missed parts added, except where the user says otherwise."""
    gaps = Regions(gaps).without(hint.keep)
    missed = Regions(missed).without(hint.drop)
    if hint.box:
        missed &= hint.box.mask(size_of(missed)) > 0
    corrected = large_parts(product & ~gaps | missed, SPECK / 4)
    return corrected if corrected.any() else product
