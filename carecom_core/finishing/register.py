"""Finding where each pixel of a drawn product lies in one of its views."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from carecom_core.imaging.box import Size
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

COARSE = 32, 64
FINE = 160
CANDIDATES = 3


@dataclass(frozen=True)
class Match:
    view: View
    flow: Array
    """(S, S, 2): the step from a drawn pixel to the view's, down and across, as shares of bounds."""
    score: float
    """At most 1. Unrelated pictures with like outlines reach about 0.5."""

    def warped(self, size: Size, order: int = 1) -> Array:
        """The view, RGBA, as it would lie over the drawn product."""
        return _sample(self.view.cutout.rgba(size), resize(self.flow, size), order)


def match_view(rgba: Array, product: Product) -> Match:
    """The view that fits `rgba`, a drawn product cut to its bounds, best.

    With both stretched to their bounds, what is left is a modest change of view. It is solved
    coarse to fine as a quadratic warp, and then with a smooth free-form correction.
    """
    targets = [_pattern(resize(rgba, (side, side))) for side in COARSE]

    def patterns(view: View) -> list[Array]:
        return [_pattern(resize(view.swatch, (side, side))) for side in COARSE]

    def roughly(view: View, sources: list[Array]) -> tuple[float, View, Array]:
        weights = np.zeros((6, 2), np.float32)
        for target, source in zip(targets, sources, strict=True):
            weights = _fit_warp(target, source, weights, rounds=8)
        warped = _sample(sources[-1], quadratic_terms((COARSE[-1], COARSE[-1])) @ weights)
        return _agreement(targets[-1], warped), view, weights

    views = [(view, patterns(view)) for view in product.views]
    views.sort(key=lambda entry: -_agreement(targets[0], entry[1][0]))
    score, view, weights = max(
        (roughly(*entry) for entry in views[:CANDIDATES]), key=lambda r: r[0]
    )

    # The found outline is only good to a pixel or two, so the last word goes to the inside.
    target, source = (
        _inside(each) for each in (resize(rgba, (FINE, FINE)), view.cutout.rgba((FINE, FINE)))
    )
    flow = quadratic_terms((FINE, FINE)) @ _fit_warp(target, source, weights, rounds=5)
    for _ in range(3):
        tensor, force = _linearised(target, _sample(source, flow))
        pooled = blur(tensor.reshape(FINE, FINE, 4), FINE / 10).reshape(FINE, FINE, 2, 2)
        damped = pooled + np.eye(2, dtype=np.float32) * 0.01 * FINE**2
        flow += np.linalg.solve(damped, blur(force, FINE / 10)[..., None])[..., 0]
    return Match(view, flow, score)


def _contrast(rgba: Array, near: float, far: float) -> tuple[Array, Array]:
    """What a change of light leaves alone: detail between two scales, at unit strength."""
    alpha, (red, green, blue) = rgba[..., 3].clip(0, 1), np.moveaxis(rgba[..., :3], 2, 0)
    tones = np.dstack([luminance(rgba[..., :3]), (red - green) / 2, (red + green - 2 * blue) / 4])
    detail = spread(tones, alpha, near) - spread(tones, alpha, far)
    return detail / np.sqrt(spread((detail**2).sum(axis=2), alpha, 2 * far) + 0.02**2)[
        ..., None
    ], alpha


def _pattern(rgba: Array) -> Array:
    """Contrast and the silhouette, then a weight for each pixel."""
    detail, alpha = _contrast(rgba, 0.8, len(rgba) / 10)
    return np.dstack([detail * alpha[..., None] ** 2, blur(alpha, 1.0), np.ones_like(alpha)])


def _inside(rgba: Array) -> Array:
    """As `_pattern`, for the inside alone."""
    core = ndimage.minimum_filter(rgba[..., 3], 5, mode="constant")
    detail, alpha = _contrast(np.dstack([rgba[..., :3], core]), 1.2, 6)
    return np.dstack([detail, alpha])


def _agreement(first: Array, second: Array) -> float:
    first, second = first[..., :-1], second[..., :-1]
    return 1 - float(((first - second) ** 2).sum() / ((first**2).sum() + (second**2).sum() + 1e-6))


def _fit_warp(target: Array, source: Array, weights: Array, rounds: int) -> Array:
    """Gauss-Newton on the warp's (6, 2) weights, with its bending held back a little."""
    basis = quadratic_terms(size_of(target))
    stiffness = np.diag(np.repeat([0, len(target) ** 2 / 4], 6))
    terms = basis.reshape(-1, 6)
    pairs = (terms[:, :, None] * terms[:, None, :]).reshape(-1, 36)
    for _ in range(rounds):
        tensor, force = _linearised(target, _sample(source, basis @ weights))
        hessian = (
            (pairs.T @ tensor.reshape(-1, 4))
            .reshape(6, 6, 2, 2)
            .transpose(0, 2, 1, 3)
            .reshape(12, 12)
        )
        gradient = (terms.T @ force.reshape(-1, 2)).ravel() - stiffness @ weights.ravel()
        step = np.linalg.solve(hessian + stiffness + len(target) ** 2 * np.eye(12), gradient)
        weights = weights + step.reshape(6, 2).astype(np.float32)
    return weights


def _linearised(target: Array, warped: Array) -> tuple[Array, Array]:
    """Each pixel's part in the Gauss-Newton system, with outliers weighed down."""
    weight, target, warped = target[..., -1] * warped[..., -1], target[..., :-1], warped[..., :-1]
    slopes = np.stack(np.gradient((target + warped) * (len(target) / 2), axis=(0, 1)), axis=2)
    error = target - warped
    weighted = slopes * (weight / (1 + (error**2).sum(axis=2)))[..., None, None]
    return np.einsum("yxic,yxjc->yxij", weighted, slopes), np.einsum(
        "yxic,yxc->yxi", weighted, error
    )


def _sample(picture: Array, flow: Array, order: int = 1) -> Array:
    width, height = size_of(flow)
    rows = ((np.arange(height, dtype=np.float32) + 0.5)[:, None] / height + flow[..., 0]) * len(
        picture
    )
    columns = ((np.arange(width, dtype=np.float32) + 0.5) / width + flow[..., 1]) * picture.shape[1]
    at, planes = np.stack([rows, columns]) - 0.5, np.moveaxis(picture, 2, 0)
    return np.dstack([ndimage.map_coordinates(p, at, order=order, mode="nearest") for p in planes])
