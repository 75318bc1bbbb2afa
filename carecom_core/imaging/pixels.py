"""Operations on arrays: (H, W) masks and (H, W, C) pictures, as floats in [0, 1] unless said."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from carecom_core.imaging.box import Box, Size

Array = NDArray[Any]

LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)
LANCZOS = Image.Resampling.LANCZOS
BICUBIC = Image.Resampling.BICUBIC
BILINEAR = Image.Resampling.BILINEAR
EMPTY_LEVEL = 2.5 / 255
"""Mask levels up to 2/255 are left by lossy tools and count as empty."""


def size_of(array: Array) -> Size:
    return array.shape[1], array.shape[0]


def limited(size: Size, longest: int) -> Size:
    """`size` scaled down, never up, so that neither side exceeds `longest`."""
    scale = min(1.0, longest / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def to_float(array: Array) -> Array:
    if array.dtype.kind == "u":
        return np.divide(array, np.iinfo(array.dtype).max, dtype=np.float32)
    return array.astype(np.float32, copy=False)


def to_depth(array: Array, dtype: Any) -> Array:
    """Floats rounded to an unsigned type, or clipped if `dtype` is a float."""
    if array.dtype == dtype and array.dtype.kind == "u":
        return array
    clipped = np.clip(to_float(array), 0, 1)
    if np.dtype(dtype).kind == "u":
        clipped *= np.iinfo(dtype).max
        clipped += 0.5
    return clipped.astype(dtype, copy=False)


def to_linear(encoded: Array) -> Array:
    curve = ((np.maximum(encoded, 0.04045) + 0.055) / 1.055) ** 2.4
    return np.where(encoded > 0.04045, curve, encoded / 12.92)


def to_encoded(linear: Array) -> Array:
    """The sRGB curve, which is close enough to other profiles' for resampling and shading."""
    curve = np.maximum(linear, 0.0031308) ** (1 / 2.4)
    curve *= 1.055
    curve -= 0.055
    return np.clip(np.minimum(curve, linear * 12.92), 0, 1)


def luminance(picture: Array) -> Array:
    return np.einsum("...c,c->...", picture, LUMINANCE)


def mix(below: Array | float, above: Array, alpha: Array) -> Array:
    """`above` over `below`, by an (H, W) weight."""
    weight = alpha[..., None] if above.ndim > alpha.ndim else alpha
    return below + (above - below) * weight


def resize(array: Array, size: Size, method: Image.Resampling = BILINEAR) -> Array:
    """Resample without aliasing, in floats. Lanczos can overshoot [0, 1]."""
    if size_of(array) == size:
        return to_float(array)
    if array.ndim == 3:
        return np.dstack([resize(plane, size, method) for plane in np.moveaxis(array, 2, 0)])
    return np.array(Image.fromarray(to_float(array)).resize(size, method, reducing_gap=3))


def resized_part(
    array: Array, region: Box, place: Box, method: Image.Resampling = BILINEAR
) -> Array:
    """What lies over `place` once `array` is resized to `region`."""
    if array.ndim == 3:
        return np.dstack(
            [resized_part(plane, region, place, method) for plane in np.moveaxis(array, 2, 0)]
        )
    scales = np.divide(size_of(array), region.size)
    corners = np.multiply(place.moved(-region.x1, -region.y1).corners, np.tile(scales, 2))
    x1, y1, x2, y2 = np.minimum(corners, size_of(array) * 2)
    return np.asarray(Image.fromarray(to_float(array)).resize(place.size, method, (x1, y1, x2, y2)))


def thinned(array: Array, longest: int) -> Array:
    """Every Nth pixel, which leaves enough for a thumbnail of this size."""
    stride = max(1, max(array.shape[:2]) // (3 * longest))
    if min(array.shape[:2]) <= stride:
        return array
    return array[stride // 2 :: stride, stride // 2 :: stride]


def thumbnail(array: Array, longest: int) -> Array:
    """A small copy for analysis. Its cost does not grow with the picture."""
    return resize(thinned(array, longest), limited(size_of(array), longest))


def blur(array: Array, sigma: float | tuple[float, float]) -> Array:
    """Gaussian blur; a pair is down, then across. Wide blurs are computed at a smaller size."""
    down, across = sigma if isinstance(sigma, tuple) else (sigma, sigma)
    shrink = int(min(down, across) / 2.5)
    if shrink > 1:
        width, height = size_of(array)
        small = resize(array, (max(1, width // shrink), max(1, height // shrink)))
        return resize(blur(small, (down / shrink, across / shrink)), (width, height))
    return ndimage.gaussian_filter(array, (down, across), mode="nearest", truncate=3, axes=(0, 1))


def spread(values: Array, weight: Array, sigma: float) -> Array:
    """The local mean of `values` over the pixels that `weight` selects; 0 far from any."""
    total = blur(weight, sigma) + 1e-6
    if values.ndim > weight.ndim:
        weight, total = weight[..., None], total[..., None]
    return blur(values * weight, sigma) / total


def filled(values: Array, known: Array, sigma: float) -> Array:
    """As `spread`, and reaching as far as it must: push-pull interpolation."""
    weight = known.astype(np.float32)
    near, support = spread(values, weight, sigma), blur(weight, sigma)
    if sigma > max(known.shape) or support.min() > 0.1:
        return near
    return mix(filled(values, known, 2 * sigma), near, ramp(support, 0.01, 0.1))


def quadratic_terms(size: Size) -> Array:
    """(H, W, 6): 1, x, y, xx, xy and yy at pixel centres, where the picture spans -1 to 1."""
    x, y = np.meshgrid(*((np.arange(n, dtype=np.float32) + 0.5) / n * 2 - 1 for n in size))
    return np.dstack([np.ones_like(x), x, y, x * x, x * y, y * y])


def ramp(values: Array, low: float, high: float) -> Array:
    """0 at `low`, 1 at `high`, and smooth between."""
    position = np.clip((values - low) / (high - low), 0, 1)
    return position * position * (3 - 2 * position)
