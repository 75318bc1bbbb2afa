"""Finding where each pixel of a drawn product lies in one of its views.

Both pictures are stretched to squares. The warp between them is found by Lucas-Kanade alignment
(Baker and Matthews, 2004): as one quadratic, coarse to fine, and then with a smooth correction.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.pixels import (
    Array,
    blur,
    luminance,
    quadratic_terms,
    resize,
    size_of,
    spread,
)
from carecom_core.products.product import Product, View

ROUGH, COARSE, FINE = 32, 64, 160
"""The squares' sides."""
BORDER = 1 / 16
"""The share of a view's square, on each side, that is left clear so that its outline shows."""
CANDIDATES = 4, 2
"""How many pairs of a view and a guess at its place are aligned, roughly and then coarsely."""
COARSE_ROUNDS, FINE_ROUNDS, CORRECTIONS = 8, 5, 3
STIFF, SUPPLE = 2.0, 0.25
"""Per pixel: the cost of bending. It is high while a wrong outline could lead the warp astray."""
DAMPING = 0.5
"""Per pixel: Levenberg's term, which shortens steps where there is little to go by."""
CORRECTION_REACH, CORRECTION_DAMPING = 0.1, 0.01
"""The correction's window, as a share of the square, and its own Levenberg term."""
NUDGES, NUDGE_DAMPING = 2, 0.02
"""Lucas-Kanade steps of `nudged`, and their Levenberg term as a share of the tensor's trace."""
FLAT = 0.02
"""Detail that is weaker than this is not raised to unit strength."""


@dataclass(frozen=True)
class Match:
    view: View
    flow: Array
    """(S, S, 2): the step from a drawn pixel to the view's, down and across, as shares of a square."""
    score: float
    """At most 1. Unrelated pictures with like outlines reach about 0.5."""

    def warped(self, size: Size, order: int = 1) -> Array:
        """The view, RGBA, as it would lie over the drawn picture at this size."""
        places = self._places(size)
        rgba = self.view.cutout.rgba(self._source_size(size))
        return np.dstack([_sample(rgba[..., :3], places, order), self._alpha(rgba[..., 3], places)])

    def silhouette(self, size: Size) -> Array:
        """The alpha of `warped`."""
        alpha = resize(np.asarray(self.view.cutout.planes[3]), self._source_size(size))
        return self._alpha(alpha, self._places(size))

    def _places(self, size: Size) -> Array:
        """For each drawn pixel, its place in the view's bounds, from 0 to 1."""
        return (_centres(size) + resize(self.flow, size) - BORDER) / (1 - 2 * BORDER)

    def _source_size(self, size: Size) -> Size:
        """The size at which the view's pixels are as large as the drawn ones."""
        middle = len(self.flow) // 2
        down = 1 + self.flow[-1, middle, 0] - self.flow[0, middle, 0]
        across = 1 + self.flow[middle, -1, 1] - self.flow[middle, 0, 1]
        scales = np.clip((1 - 2 * BORDER) / np.maximum((across, down), 1e-3), 0.25, 2)
        width, height = np.maximum(np.rint(size * scales), 1).astype(int).tolist()
        return width, height

    @staticmethod
    def _alpha(alpha: Array, places: Array) -> Array:
        at = _coordinates(places, size_of(alpha)) + 1
        return ndimage.map_coordinates(np.pad(alpha, 1), at, order=1, mode="nearest")


class Trial(NamedTuple):
    score: float
    view: View
    warp: Array


def match_view(rgba: Array, product: Product, guesses: Sequence[Box]) -> Match:
    """The view that best fits the drawn product in `rgba`, whose bounds are near to a guess."""
    starts = [_warp_onto(guess, size_of(rgba)) for guess in dict.fromkeys(guesses)]
    targets = {side: _with_outline(resize(rgba, (side, side))) for side in (ROUGH, COARSE)}

    @cache
    def pattern(view: View, side: int) -> Array:
        return _with_outline(_bordered(resize(view.swatch, _inner(side))))

    def tried(view: View, warp: Array, side: int, rounds: int) -> Trial:
        warp = fit_warp(targets[side], pattern(view, side), warp, rounds, STIFF)
        score = _agreement(targets[side], warped(pattern(view, side), warp))
        return Trial(score, view, warp)

    def best(trials: list[Trial], count: int) -> list[Trial]:
        return sorted(trials, key=lambda trial: -trial.score)[:count]

    trials = [tried(view, start, ROUGH, 0) for view in product.views for start in starts]
    for side, count in zip((ROUGH, COARSE), CANDIDATES, strict=True):
        trials = [tried(t.view, t.warp, side, COARSE_ROUNDS) for t in best(trials, count)]
    score, view, warp = best(trials, 1)[0]

    # The drawn outline is only known to a pixel or two, so the last word goes to the inside.
    target = _inside(resize(rgba, (FINE, FINE)))
    source = _inside(_bordered(view.cutout.rgba(_inner(FINE))))
    flow = _flow(fit_warp(target, source, warp, FINE_ROUNDS, SUPPLE), FINE)
    return Match(view, correct_flow(target, source, flow), score)


def fit_warp(target: Array, source: Array, warp: Array, rounds: int, bending: float) -> Array:
    """Gauss-Newton steps on `warp`, the (6, 2) weights of the flow's quadratic terms."""
    side = len(target)
    terms = quadratic_terms((side, side)).reshape(-1, 6)
    pairs = (terms[:, :, None] * terms[:, None, :]).reshape(-1, 36)
    stiffness = np.diag(np.repeat([0, bending * side**2], 6))
    damping = DAMPING * side**2 * np.eye(12)
    for _ in range(rounds):
        flow = (terms @ warp).reshape(side, side, 2)
        tensor, force = _linearised(target, _moved(source, flow))
        blocks = (pairs.T @ tensor.reshape(-1, 4)).reshape(6, 6, 2, 2)
        hessian = blocks.transpose(0, 2, 1, 3).reshape(12, 12)
        gradient = (terms.T @ force.reshape(-1, 2)).ravel() - stiffness @ warp.ravel()
        step = np.linalg.solve(hessian + stiffness + damping, gradient)
        warp = warp + step.reshape(6, 2).astype(np.float32)
    return warp


def warped(pattern: Array, warp: Array) -> Array:
    """A square pattern, moved as `fit_warp` found."""
    return _moved(pattern, _flow(warp, len(pattern)))


def correct_flow(target: Array, source: Array, flow: Array) -> Array:
    """Dense Lucas-Kanade steps, in a window too wide to follow scrambled lettering."""
    side = len(target)
    damping = CORRECTION_DAMPING * side**2 * np.eye(2, dtype=np.float32)
    for _ in range(CORRECTIONS):
        tensor, force = _linearised(target, _moved(source, flow))
        tensor = blur(tensor.reshape(side, side, 4), CORRECTION_REACH * side)
        force = blur(force, CORRECTION_REACH * side)
        step = np.linalg.solve(tensor.reshape(side, side, 2, 2) + damping, force[..., None])
        flow = flow + step[..., 0]
    return flow


def nudged(target: Array, source: Array, weight: Array, window: float) -> Array:
    """`source`, one plane of detail, moved by a pixel or two wherever that brings it to `target`."""
    smooth, moved = blur(target, 1.0), source
    at = np.indices(source.shape, np.float32)
    for _ in range(NUDGES):
        current = blur(moved, 1.0)
        down, across = np.gradient(current)
        error = smooth - current
        products = down * down, down * across, across * across, down * error, across * error
        dd, da, aa, de, ae = (blur(weight * each, window) for each in products)
        damping = NUDGE_DAMPING * (dd + aa) + 1e-9
        dd, aa = dd + damping, aa + damping
        at += (np.stack([aa * de - da * ae, dd * ae - da * de]) / (dd * aa - da * da)).clip(-1, 1)
        moved = ndimage.map_coordinates(source, at, order=3, mode="nearest")
    return moved


def _warp_onto(bounds: Box, size: Size) -> Array:
    """The warp that takes `bounds`, in a picture of `size`, to a view's own."""
    warp = np.zeros((6, 2), np.float32)
    spans = (bounds.y1, bounds.y2, size[1], 2), (bounds.x1, bounds.x2, size[0], 1)
    for axis, (low, high, side, linear_term) in enumerate(spans):
        scale = (1 - 2 * BORDER) * side / (high - low)
        warp[0, axis] = scale * (0.5 - (low + high) / (2 * side))
        warp[linear_term, axis] = (scale - 1) / 2
    return warp


def _flow(warp: Array, side: int) -> Array:
    return quadratic_terms((side, side)) @ warp


def _inner(side: int) -> Size:
    return (round(side * (1 - 2 * BORDER)),) * 2


def _bordered(rgba: Array) -> Array:
    border = round(len(rgba) * BORDER / (1 - 2 * BORDER))
    return np.pad(rgba, ((border, border), (border, border), (0, 0)))


def _contrast(colour: Array, alpha: Array, near: float, far: float) -> Array:
    """What a change of light leaves alone: detail between two scales, at unit strength."""
    red, green, blue = np.moveaxis(colour, 2, 0)
    tones = np.dstack([luminance(colour), (red - green) / 2, (red + green - 2 * blue) / 4])
    detail = spread(tones, alpha, near) - spread(tones, alpha, far)
    energy = spread((detail**2).sum(axis=2), alpha, 2 * far)
    return detail / np.sqrt(energy + FLAT**2)[..., None]


def _with_outline(rgba: Array) -> Array:
    """A pattern to align: contrast and the silhouette, and last a weight for each pixel."""
    alpha = rgba[..., 3].clip(0, 1)
    detail = _contrast(rgba[..., :3], alpha, near=0.8, far=len(rgba) / 10)
    return np.dstack([detail * alpha[..., None] ** 2, blur(alpha, 1.0), np.ones_like(alpha)])


def _inside(rgba: Array) -> Array:
    """A pattern of finer contrast, with no weight near the outline."""
    core = ndimage.minimum_filter(rgba[..., 3].clip(0, 1), 5, mode="constant")
    return np.dstack([_contrast(rgba[..., :3], core, near=1.2, far=6), core])


def _agreement(first: Array, second: Array) -> float:
    first, second = first[..., :-1], second[..., :-1]
    return 1 - float(((first - second) ** 2).sum() / ((first**2).sum() + (second**2).sum() + 1e-6))


def _linearised(target: Array, moved: Array) -> tuple[Array, Array]:
    """Each pixel's structure tensor and force. Cauchy weights keep outliers from leading."""
    weight = target[..., -1] * moved[..., -1]
    target, moved = target[..., :-1], moved[..., :-1]
    down, across = np.gradient((target + moved) * (len(target) / 2), axis=(0, 1))
    error = target - moved
    weight = (weight / (1 + dot(error, error)))[..., None]
    mixed = dot(down, across)
    tensor = np.dstack([dot(down, down), mixed, mixed, dot(across, across)])
    return weight * tensor, weight * np.dstack([dot(down, error), dot(across, error)])


def dot(first: Array, second: Array) -> Array:
    """Over the last axis."""
    return np.einsum("...c,...c->...", first, second)


def _centres(size: Size) -> Array:
    """(H, W, 2): each pixel's centre, down and across, from 0 to 1."""
    across, down = np.meshgrid(*((np.arange(n, dtype=np.float32) + 0.5) / n for n in size))
    return np.dstack([down, across])


def _coordinates(places: Array, size: Size) -> Array:
    return np.stack([places[..., 0] * size[1], places[..., 1] * size[0]]) - 0.5


def _moved(pattern: Array, flow: Array) -> Array:
    return _sample(pattern, _centres(size_of(flow)) + flow)


def _sample(picture: Array, places: Array, order: int = 1) -> Array:
    at, planes = _coordinates(places, size_of(picture)), np.moveaxis(picture, 2, 0)
    return np.dstack([ndimage.map_coordinates(p, at, order=order, mode="nearest") for p in planes])
