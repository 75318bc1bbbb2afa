"""Finding where each pixel of a drawn product lies in one of its views."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from carecom_core.imaging.box import Size
from carecom_core.imaging.pixels import Array, blur, luminance, resize, size_of, spread
from carecom_core.imaging.product import Product, View

LEVELS = (32, 64, 128)
CANDIDATES = 2


@dataclass(frozen=True)
class Match:
    view: View
    flow: Array
    """(S, S, 2): the step from a drawn pixel to the view's, down and across, as shares of bounds."""
    score: float

    def warp(self, picture: Array, size: Size, order: int = 1) -> Array:
        """`picture`, which spans the view's bounds, as it would lie over the drawn product."""
        return _sample(picture, resize(self.flow, size), order)


def match_view(drawn: Array, matte: Array, product: Product) -> Match:
    """The view that fits best. `drawn` and `matte` are cut to the drawn product's bounds.

    With both stretched to their bounds, what is left is a modest change of view: it is solved
    coarse to fine, as a quadratic warp and then a smooth free-form correction.
    """
    rgba = np.dstack([drawn, matte])
    targets = [_pattern(resize(rgba, (side, side))) for side in LEVELS]

    def first_look(view: View) -> float:
        return _agreement(targets[0], _pattern(resize(view.swatch, (LEVELS[0],) * 2)))

    likeliest = sorted(product.views, key=first_look, reverse=True)[:CANDIDATES]
    return max((_align(targets, view) for view in likeliest), key=lambda match: match.score)


def _pattern(rgba: Array) -> Array:
    """Channels that a change of light leaves alone: local contrast, then the silhouette."""
    alpha, reach = rgba[..., 3].clip(0, 1), len(rgba) / 12
    red, green, blue = np.moveaxis(rgba[..., :3], 2, 0)
    tones = np.dstack([luminance(rgba[..., :3]), red - green, (red + green) / 2 - blue])
    detail = spread(tones, alpha, 0.8) - spread(tones, alpha, reach)
    contrast = np.sqrt(spread((detail**2).sum(axis=2), alpha, 2 * reach) + 0.02**2)
    return np.dstack([detail * (alpha / contrast)[..., None], blur(alpha, 1.0)])


def _agreement(first: Array, second: Array) -> float:
    return 1 - float(((first - second) ** 2).sum() / ((first**2).sum() + (second**2).sum() + 1e-6))


def _align(targets: list[Array], view: View) -> Match:
    source = view.cutout.rgba((LEVELS[-1],) * 2)
    weights = np.zeros((6, 2), np.float32)
    for target in targets:
        side = len(target)
        pattern, basis = _pattern(resize(source, (side, side))), _basis(side)
        stiffness = np.diag([0, 0, 0, 1, 1, 1]).repeat(2, 0).repeat(2, 1) * np.eye(12) * side**2 / 4
        for _ in range(12 if side < LEVELS[-1] else 4):
            tensor, force = _linearised(target, _sample(pattern, basis @ weights))
            terms = basis.reshape(-1, 6)
            pairs = (terms[:, :, None] * terms[:, None, :]).reshape(-1, 36)
            hessian = (pairs.T @ tensor.reshape(-1, 4)).reshape(6, 6, 2, 2).transpose(0, 2, 1, 3)
            gradient = (terms.T @ force.reshape(-1, 2)).ravel() - stiffness @ weights.ravel()
            step = np.linalg.solve(hessian.reshape(12, 12) + stiffness + np.eye(12), gradient)
            weights += step.reshape(6, 2).astype(np.float32)
    flow = basis @ weights
    for _ in range(3):
        tensor, force = _linearised(target, _sample(pattern, flow))
        pooled = blur(tensor.reshape(side, side, 4), side / 14).reshape(side, side, 2, 2)
        damped = pooled + np.eye(2, dtype=np.float32) * 0.02 * side**2
        flow += blur(np.linalg.solve(damped, blur(force, side / 14)[..., None])[..., 0], side / 25)
    return Match(view, flow, _agreement(target, _sample(pattern, flow)))


def _basis(side: int) -> Array:
    y, x = (np.mgrid[:side, :side].astype(np.float32) + 0.5) / side * 2 - 1
    return np.dstack([np.ones_like(x), x, y, x * x, x * y, y * y])


def _linearised(target: Array, warped: Array) -> tuple[Array, Array]:
    """Each pixel's part in the Gauss-Newton system, with outliers weighed down."""
    slopes = np.stack(np.gradient((target + warped) * (len(target) / 2), axis=(0, 1)), axis=2)
    error = target - warped
    weighted = slopes / (1 + (error**2).sum(axis=2))[..., None, None]
    return np.einsum("yxic,yxjc->yxij", weighted, slopes), np.einsum(
        "yxic,yxc->yxi", weighted, error
    )


def _sample(picture: Array, flow: Array, order: int = 1) -> Array:
    width, height = size_of(flow)
    rows = ((np.arange(height, dtype=np.float32) + 0.5)[:, None] / height + flow[..., 0]) * len(
        picture
    )
    columns = ((np.arange(width, dtype=np.float32) + 0.5) / width + flow[..., 1]) * picture.shape[1]
    at = np.stack([rows, columns]) - 0.5
    planes = np.moveaxis(picture, 2, 0)
    return np.dstack([ndimage.map_coordinates(p, at, order=order, mode="nearest") for p in planes])
