"""A product's main colours, and how far other colours are from them."""

import numpy as np
from PIL import Image
from skimage.color import deltaE_ciede2000, rgb2lab

from carecom_core.imaging.pixels import Array, luminance, to_depth, to_encoded, to_linear

COLOUR_LIMIT = 3.0
"""In CIEDE2000, at equal luminance."""
MAIN_SHARE = 0.04


def opaque_colours(rgba: Array) -> Array:
    """(N, 3) from an (H, W, 4) cut-out."""
    return rgba[rgba[..., 3] >= 0.9 * rgba[..., 3].max()][:, :3]


def colour_groups(
    picture: Array, where: Array, count: int = 8, share: float = MAIN_SHARE
) -> list[Array]:
    """A mask for each cluster of the selected pixels' colours that has more than `share` of them."""
    strip = Image.fromarray(to_depth(picture[where][None], np.uint8))
    labels = np.full(where.shape, -1)
    labels[where] = np.asarray(strip.quantize(count, Image.Quantize.MEDIANCUT, kmeans=3))[0]
    return [
        labels == label
        for label in np.flatnonzero(np.bincount(labels[where]) > share * where.sum())
    ]


def main_colours(colours: Array, count: int = 8, share: float = MAIN_SHARE) -> Array:
    """Linear (M, 3), from encoded (N, 3)."""
    groups = colour_groups(colours, np.ones(len(colours), bool), count, share)
    return to_linear(np.stack([np.median(colours[group], axis=0) for group in groups]))


def at_luminance_of(colours: Array, references: Array) -> Array:
    return colours * ((luminance(references) + 1e-5) / (luminance(colours) + 1e-5))[..., None]


def colour_difference(colours: Array, references: Array) -> Array:
    """CIEDE2000 between linear colours, once `colours` have the references' luminance."""
    pair = np.broadcast_arrays(at_luminance_of(colours, references), references)
    return np.asarray(deltaE_ciede2000(*(rgb2lab(to_encoded(each)) for each in pair)))
