"""Edges at full resolution, by pymatting, a tile at a time along the outline.

Alpha is closed-form matting (Levin et al., 2008). Colours are multi-level foreground estimation
(Germer et al., 2020), which takes the backdrop out of the edge.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from carecom_core.imaging.box import Box
from carecom_core.imaging.pixels import Array, size_of, to_depth, to_float

TILE, OVERLAP = 128, 16
SMOOTHNESS = 1e-5
"""Levin's epsilon. Colour differences below about its root, such as JPEG's, carry no edge."""
PRIOR_WEIGHT = 2e-3
"""Enough to hold the edge where SAM put it, if the colours on its two sides are the same."""


def solve_alpha(pixels: Array, prior: Array, unknown: Array) -> Array:
    """`prior` outside `unknown`; inside it, the alpha that explains the colours and stays near."""
    from pymatting import cf_laplacian  # Its first import on a machine compiles it.

    alpha = prior.copy()
    for _, padded in _tiles(unknown):
        # Schwarz's alternating method: a tile's rim is held at what its neighbours have found.
        inner = unknown[padded.slices].copy()
        inner[[0, -1]] = inner[:, [0, -1]] = False
        if not (free := inner.ravel()).any():
            continue
        photo = to_float(pixels[padded.slices]).astype(float)
        values = alpha[padded.slices].ravel().astype(float)
        laplacian = cf_laplacian(photo, SMOOTHNESS, is_known=~free)[free]
        system = laplacian[:, free] + PRIOR_WEIGHT * sparse.identity(free.sum())
        pull = PRIOR_WEIGHT * prior[padded.slices][inner] - laplacian @ (values * ~free)
        alpha[padded.slices][inner] = spsolve(system.tocsc(), pull, permc_spec="MMD_AT_PLUS_A")
    return alpha.clip(0, 1)


def own_colours(pixels: Array, alpha: Array) -> Array:
    """`pixels`, with the product's own colour wherever it is mixed with the backdrop's."""
    from pymatting import estimate_foreground_ml

    colours, mixed = pixels.copy(), is_mixed(alpha)
    for core, padded in _tiles(mixed):
        own = estimate_foreground_ml(to_float(pixels[padded.slices]), alpha[padded.slices])
        where = mixed[core.slices]
        colours[core.slices][where] = to_depth(own[core.within(padded).slices][where], pixels.dtype)
    return colours


def is_mixed(alpha: Array) -> Array:
    """Neither clear nor opaque, at the 8 bits that a matte is kept in."""
    levels = to_depth(alpha, np.uint8)
    return (levels > 0) & (levels < 255)


def _tiles(wanted: Array) -> Iterator[tuple[Box, Box]]:
    """Each tile that holds a wanted pixel, and the same with its overlap."""
    size = size_of(wanted)
    for top in range(0, size[1], TILE):
        for left in range(0, size[0], TILE):
            if (tile := wanted[top : top + TILE, left : left + TILE]).any():
                core = Box.around(tile).moved(left, top)
                yield core, core.grown(OVERLAP, size)
