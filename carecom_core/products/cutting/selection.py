"""Asking SAM many questions, and judging its answers against where the product probably is."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from carecom_core.imaging.box import Box
from carecom_core.imaging.masks import large_parts
from carecom_core.imaging.pixels import Array, blur
from carecom_core.imaging.regions import Regions
from carecom_core.products.cutting.prompts import Ask, Masks, Point, Prompt, overlap

BOX_LEVELS = 0.2, 0.35, 0.5, 0.7
MOST_BOXES, POINTS, MOST_PARTS = 7, 12, 5
POINT_SPACING = 60
"""In cells. Points further apart than this no longer repel each other."""
SAME_THING = 0.9
"""The IoU above which two masks are two drawings of one thing."""
CLOSE_SCORE = 0.15
"""A lead in score that leaves little doubt."""
MEANT = 1.5
"""The median logit below which an island is a slip, and asking for it would only confirm it."""
SOUND = 0.85
"""The quality below which a mask is not worth adding to another."""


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
    masks = ask([*map(Prompt, _boxes(belief)), *(Prompt(keep=(p,)) for p in _points(belief))])
    worth = belief - taste.even
    if paper:  # DINOv2 cannot see a gap that is smaller than a patch.
        worth = np.where(paper.bare, np.minimum(worth, 0) - 0.05, worth)
    scores = _scores(masks, worth / (worth.clip(0).sum() + 1e-6), taste)
    chosen = [int(scores.argmax())]
    while (
        len(chosen) < MOST_PARTS and (part := _next_part(masks, chosen, belief, taste, paper)) >= 0
    ):
        chosen.append(part)

    likeness = overlap(masks.selected, masks.selected[chosen[0]])
    novel = masks.total(masks.logits[chosen].max(axis=0) <= 0) > 0.25 * masks.areas[chosen].sum()
    lead = scores.max() - scores[(likeness < 0.75) & novel].max(initial=-np.inf)
    has_base = _has_base(ask, masks.logits[chosen].max(axis=0) > 0, belief, paper)
    parts = [_consensus(masks, index) for index in chosen]
    return Selection(
        parts,
        float(masks.quality[chosen[0]]),
        float(np.exp(-lead / CLOSE_SCORE)),
        bool(paper),
        has_base,
    )


def _next_part(
    masks: Masks, chosen: list[int], belief: Array, taste: Taste, paper: Paper | None
) -> int:
    """The index of the mask that adds most, or -1."""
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
    return int(gain.argmax()) if fit.any() else -1


def _has_base(ask: Ask, product: Array, belief: Array, paper: Paper | None) -> bool:
    if not product.any():
        return False
    bounds = Box.around(product)
    x, y = (
        int(np.median(np.nonzero(product[bounds.y2 - 1 - bounds.height // 8 :])[1])),
        bounds.y2 + 3,
    )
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
    masks = ask([prompt] if unaided else [replace(prompt, box=box) for box in _boxes(belief)])
    worth = belief - ONE_SUBJECT.even
    scores = masks.quality + 0.3 * masks.total(worth) / (worth.clip(0).sum() + 1e-6)
    for points, wanted in ((prompt.keep, True), (prompt.drop, False)):
        scores += sum(2 * (masks.selected[:, y, x] == wanted) for x, y in points)
    if prompt.box:
        scores += [_fill(selected, prompt.box) for selected in masks.selected]
    best = int(scores.argmax())
    return Selection([masks.logits[best]], float(masks.quality[best]))


def redrawn(ask: Ask, parts: list[Array], hint: Prompt) -> Array:
    """The logits of the same things, each asked for alone, which gives SAM's best outlines."""
    pieces = [piece for part in parts for piece in _pieces(part)]
    if not 0 < len(pieces) <= 2 * MOST_PARTS:
        return np.max(parts, axis=0)
    masks = ask([_prompt_for(piece > 0, hint) for piece in pieces])
    better = []
    for piece in pieces:
        likeness = overlap(masks.selected, piece > 0)
        best = (likeness + masks.quality).argmax()
        agrees = likeness[best] > 0.85 and np.median(piece[piece > 0]) > MEANT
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


def _scores(masks: Masks, worth: Array, taste: Taste) -> Array:
    connected = np.array([_largest_share(selected) for selected in masks.selected])
    votes = np.array(
        [(overlap(masks.selected, each) > SAME_THING).sum() for each in masks.selected]
    )
    return (
        masks.total(worth)
        + taste.soundness * masks.quality
        + 0.05 * np.log(np.maximum(votes, 1))
        + taste.one_piece * connected
        - taste.in_frame * masks.on_border
    )


def _consensus(masks: Masks, index: int) -> Array:
    """The mean of the masks that draw this thing as well. SAM's speckle differs between them."""
    alike = overlap(masks.selected, masks.selected[index]) > 0.95
    alike &= masks.quality > masks.quality[index] - 0.03
    alike[index] = True
    return masks.logits[alike].mean(axis=0)


def _pieces(logits: Array) -> list[Array]:
    """The logits of each large island, with the other islands put out."""
    islands, count = ndimage.label(large_parts(logits > 0, 0.02))
    if count < 2:
        return [logits] * count
    nearest = islands[tuple(ndimage.distance_transform_edt(islands == 0, return_indices=True)[1])]
    return [np.where(nearest == n, logits, -np.abs(logits)) for n in range(1, count + 1)]


def _boxes(belief: Array) -> list[Box]:
    """Around all that is believed in, and around each main island of it, at several levels."""
    boxes: list[Box] = []
    for level in BOX_LEVELS:
        believed = large_parts(belief > level * belief.max(), 0.08)
        islands, count = ndimage.label(believed)
        separate = [islands == n + 1 for n in range(count)] if level in BOX_LEVELS[1:3] else []
        for region in [believed, *separate[:3]] if count else []:
            box = Box.around(region)
            if all(np.abs(np.subtract(box.corners, old.corners)).max() > 4 for old in boxes):
                boxes.append(box)
    return boxes[:MOST_BOXES]


def _points(belief: Array) -> list[Point]:
    """Farthest-point sampling, weighted by belief."""
    weight = np.clip(blur(belief, 2) - 0.15, 0, 0.35)
    rows, columns = np.indices(belief.shape)
    distance, points = np.full(belief.shape, float(POINT_SPACING)), []
    for _ in range(POINTS):
        y, x = np.unravel_index((distance * weight + 1e-3 * belief).argmax(), belief.shape)
        points.append((int(x), int(y)))
        distance = np.minimum(distance, np.hypot(rows - y, columns - x))
    return points


def _largest_share(selected: Array) -> float:
    areas = np.bincount(ndimage.label(selected)[0].ravel())[1:]
    return areas.max(initial=0) / (areas.sum() + 1)


def _fill(selected: Array, box: Box) -> float:
    """How nearly a mask's bounds are `box`."""
    if not selected.any():
        return 0
    size = selected.shape[1], selected.shape[0]
    return float(overlap(Box.around(selected).mask(size) > 0, box.mask(size) > 0))
