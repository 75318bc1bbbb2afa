"""Asking SAM many questions, and judging its answers against where the product probably is."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from carecom_core.imaging.box import Box
from carecom_core.imaging.pixels import Array
from carecom_core.products.cutting.prompts import SOUND, Ask, Masks, Prompt, overlap
from carecom_core.products.cutting.proposals import likely_boxes, likely_points

MOST_PARTS = 5
VOTE_WEIGHT = 0.05
"""Of the log of how many prompts lead to the same mask."""
SAME_THING = 0.9
"""The IoU above which two masks are two drawings of one thing."""
CLOSE_SCORE = 0.15
"""A lead in score that leaves little doubt."""


@dataclass(frozen=True)
class Taste:
    """How candidates are judged."""

    even: float
    """The belief at which a cell counts neither for a mask nor against it."""
    soundness: float
    one_piece: float
    in_frame: float
    """The weights of SAM's quality, of being one connected thing, and of keeping off the border."""
    part_belief: float = np.inf
    part_area: float = 0
    """A further part needs that mean belief, and this share of the first part's area."""


EVERYTHING = Taste(
    even=0.3, soundness=1.2, one_piece=0, in_frame=0.5, part_belief=0.22, part_area=0.015
)
"""On a plain backdrop, whatever is there is the product."""
ONE_SUBJECT = Taste(
    even=0.42, soundness=1.2, one_piece=0.5, in_frame=0.5, part_belief=0.7, part_area=0.15
)
"""A second part must be as prominent as the other shoe of a pair."""
ONE_THING = Taste(even=0.5, soundness=0.6, one_piece=1, in_frame=1.5)
"""For a product that other views have singled out."""


@dataclass(frozen=True, eq=False)
class Paper:
    """The cells of a plain backdrop that look bare, and those that look like shadow on it."""

    bare: Array
    shadow: Array


@dataclass(frozen=True, eq=False)
class Selection:
    parts: list[Array]
    """The logits of each part."""
    quality: float
    rivalry: float = 0
    """From 0 to 1: how nearly quite another mask was chosen."""
    on_paper: bool = False
    """Whether the photo is a packshot."""
    has_base: bool = False
    """Whether it rests on a thing of its own size, such as a pot or a stand."""

    @property
    def logits(self) -> Array:
        return np.max(self.parts, axis=0)


def select(ask: Ask, belief: Array, taste: Taste, paper: Paper | None = None) -> Selection:
    """The best mask, and any further parts."""
    masks = ask(
        [*map(Prompt, likely_boxes(belief)), *(Prompt(keep=(p,)) for p in likely_points(belief))]
    )
    worth = belief - taste.even
    if paper:  # DINOv2 cannot see a gap that is smaller than a patch.
        worth = np.where(paper.bare, np.minimum(worth, 0) - 0.05, worth)
    scores = _scores(masks, worth / (worth.clip(0).sum() + 1e-6), taste)
    chosen = [int(scores.argmax())]
    while len(chosen) < MOST_PARTS:
        if (part := _next_part(masks, chosen, belief, taste, paper)) is None:
            break
        chosen.append(part)
    product = masks.logits[chosen].max(axis=0) > 0
    return Selection(
        parts=[_consensus(masks, index) for index in chosen],
        quality=float(masks.quality[chosen[0]]),
        rivalry=_rivalry(masks, scores, product),
        on_paper=paper is not None,
        has_base=_has_base(ask, product, belief, paper),
    )


def _rivalry(masks: Masks, scores: Array, product: Array) -> float:
    """A rival differs from the best mask, and covers a good deal that no chosen part does."""
    differs = overlap(masks.selected, masks.selected[scores.argmax()]) < 0.75
    covers_more = masks.total(~product) > 0.25 * product.sum()
    lead = scores.max() - scores[differs & covers_more].max(initial=-np.inf)
    return float(np.exp(-lead / CLOSE_SCORE))


def _next_part(
    masks: Masks, chosen: list[int], belief: Array, taste: Taste, paper: Paper | None
) -> int | None:
    """The index of the mask that adds most, if any is fit to be added."""
    free = ~ndimage.binary_dilation(masks.selected[chosen].any(axis=0))
    added = masks.total(free) + 1
    believed = masks.total(belief * free) / added
    fit = (masks.quality > SOUND) & (believed > taste.part_belief)
    fit &= added > taste.part_area * masks.areas[chosen[0]]
    fit &= added > 0.3 * masks.areas  # Not the same thing, drawn fatter.
    fit &= masks.on_border < 0.02
    if paper:
        fit &= masks.total(paper.bare & free) < 0.4 * added
        fit &= (masks.total(paper.shadow & free) < 0.5 * added) | (believed > 0.8)
    gain = fit * added * believed * masks.quality**4
    return int(gain.argmax()) if fit.any() else None


def _has_base(ask: Ask, product: Array, belief: Array, paper: Paper | None) -> bool:
    """Whether a point just under the product's foot is on a thing of about its size."""
    if not product.any():
        return False
    bounds = Box.around(product)
    foot = product[bounds.y2 - 1 - bounds.height // 8 :]
    x, y = int(np.median(np.nonzero(foot)[1])), bounds.y2 + 3
    if y >= len(product):
        return False
    masks = ask([Prompt(keep=((x, y),))])
    added = masks.total(~product) + 1
    fit = (masks.quality > SOUND) & (masks.on_border < 0.08) & (added > 0.7 * masks.areas)
    fit &= (added > 0.08 * product.sum()) & (added < 2 * product.sum())
    fit &= masks.total(belief * ~product) > 0.15 * added
    if paper:
        fit &= masks.total(paper.shadow & ~product) < 0.5 * added
    return bool(fit.any())


def as_told(ask: Ask, prompt: Prompt, belief: Array) -> Selection:
    """The soundest mask that obeys a user's prompt. Belief decides between a part and the whole."""
    unaided = prompt.box or prompt.keep
    masks = ask([prompt] if unaided else [replace(prompt, box=box) for box in likely_boxes(belief)])
    worth = belief - ONE_SUBJECT.even
    scores = masks.quality + 0.3 * masks.total(worth) / (worth.clip(0).sum() + 1e-6)
    for points, wanted in ((prompt.keep, True), (prompt.drop, False)):
        scores += sum(2 * (masks.selected[:, y, x] == wanted) for x, y in points)
    if prompt.box:
        scores += [_fill(selected, prompt.box) for selected in masks.selected]
    best = int(scores.argmax())
    return Selection([masks.logits[best]], float(masks.quality[best]))


def _scores(masks: Masks, worth: Array, taste: Taste) -> Array:
    connected = np.array([_largest_share(selected) for selected in masks.selected])
    votes = np.array(
        [(overlap(masks.selected, each) > SAME_THING).sum() for each in masks.selected]
    )
    return (
        masks.total(worth)
        + taste.soundness * masks.quality
        + VOTE_WEIGHT * np.log(np.maximum(votes, 1))
        + taste.one_piece * connected
        - taste.in_frame * masks.on_border
    )


def _consensus(masks: Masks, index: int) -> Array:
    """The mean of the masks that draw this thing as well. SAM's speckle differs between them."""
    alike = overlap(masks.selected, masks.selected[index]) > 0.95
    alike &= masks.quality > masks.quality[index] - 0.03
    alike[index] = True
    return masks.logits[alike].mean(axis=0)


def _largest_share(selected: Array) -> float:
    areas = np.bincount(ndimage.label(selected)[0].ravel())[1:]
    return areas.max(initial=0) / (areas.sum() + 1)


def _fill(selected: Array, box: Box) -> float:
    """How nearly a mask's bounds are `box`."""
    if not selected.any():
        return 0
    size = selected.shape[1], selected.shape[0]
    return float(overlap(Box.around(selected).mask(size) > 0, box.mask(size) > 0))
