"""Asking SAM again about what has been chosen, for a better outline."""

import numpy as np
from scipy import ndimage

from carecom_core.imaging.box import Box
from carecom_core.imaging.masks import large_parts
from carecom_core.imaging.pixels import Array
from carecom_core.imaging.regions import Regions
from carecom_core.products.cutting.prompts import SOUND, Ask, Point, Prompt, overlap

MOST_PIECES = 10
SAME_PIECE = 0.85
"""The IoU below which a new answer is about something else."""
MEANT = 1.5
"""The median logit below which an island is a slip, and asking for it would only confirm it."""


def redrawn(ask: Ask, parts: list[Array], hint: Prompt) -> Array:
    """The logits of the same things, each asked for alone, which gives SAM's best outlines."""
    pieces = [piece for part in parts for piece in _pieces(part)]
    if not 0 < len(pieces) <= MOST_PIECES:
        return np.max(parts, axis=0)
    masks = ask([_prompt_for(piece > 0, hint) for piece in pieces])
    better = []
    for piece in pieces:
        likeness = overlap(masks.selected, piece > 0)
        best = (likeness + masks.quality).argmax()
        agrees = likeness[best] > SAME_PIECE and np.median(piece[piece > 0]) > MEANT
        better.append((2 * masks.logits[best] + piece) / 3 if agrees else piece)
    return np.max(better, axis=0)


def completed(ask: Ask, logits: Array, loose_ends: Array, paper: Array) -> Array:
    """`logits`, with the rest of whatever `loose_ends` belong to, if SAM sees one thing in both."""
    product = logits > 0
    ends = Regions(loose_ends & ~product)
    largest = ends.areas().argsort()[::-1][: min(ends.count, 3)]
    box, heart = Box.around(product | loose_ends), _heart(product)
    prompts = [Prompt(box, (heart, _heart(ends.labels == label))) for label in largest]
    masks = ask([Prompt(box), *prompts])
    added = masks.total(~product) + 1
    fit = (masks.quality > SOUND) & (masks.total(product) > 0.95 * product.sum())
    fit &= masks.total(paper & ~product) < 0.3 * added
    fit &= masks.total(loose_ends) > 0.5 * loose_ends.sum()
    return np.maximum(logits, masks.logits[(fit * masks.quality).argmax()]) if fit.any() else logits


def _heart(selected: Array) -> Point:
    y, x = np.unravel_index(ndimage.distance_transform_edt(selected).argmax(), selected.shape)
    return int(x), int(y)


def _prompt_for(piece: Array, hint: Prompt) -> Prompt:
    return Prompt(Box.around(piece), tuple((x, y) for x, y in hint.keep if piece[y, x]), hint.drop)


def _pieces(logits: Array) -> list[Array]:
    """The logits of each large island, with the other islands put out."""
    islands, count = ndimage.label(large_parts(logits > 0, 0.02))
    if count < 2:
        return [logits] * count
    nearest = islands[tuple(ndimage.distance_transform_edt(islands == 0, return_indices=True)[1])]
    return [np.where(nearest == n, logits, -np.abs(logits)) for n in range(1, count + 1)]
