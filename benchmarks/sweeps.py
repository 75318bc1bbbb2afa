"""Packshots with known mattes: a clean cut-out on a paper sweep, with a shadow, saved as JPEG."""

import random

import numpy as np
from PIL import Image, ImageFilter

PAPERS = (
    [(255, 255, 255), (240, 240, 238), (222, 222, 226)],
    [(190, 188, 184), (160, 195, 225), (236, 200, 190), (240, 215, 110), (70, 72, 78)],
)
"""A product gets one pale paper and one other."""


def on_a_sweep(cutout, take, out):
    """Write the photo to `out`, and return its true alpha. The same names give the same photo."""
    rng = random.Random(f"{out.stem}/{take}")
    product = Image.open(cutout).convert("RGBA")
    product = product.crop(product.getchannel("A").point(lambda level: 255 * (level > 8)).getbbox())
    product.thumbnail((900, 900), Image.Resampling.LANCZOS)
    margin = round(max(product.size) * rng.uniform(0.1, 0.3))
    layer = Image.new("RGBA", (product.width + 2 * margin, product.height + 2 * margin))
    layer.paste(product, (margin, margin))

    falloff = np.linspace(1, rng.uniform(0.88, 1), layer.height)[:, None]
    light = falloff * (1 - _shadow(layer.getchannel("A"), margin + product.height, rng))
    paper = np.array(rng.choice(PAPERS[take % 2])) * light[..., None]
    rgba = np.array(layer, float)
    alpha = rgba[..., 3:] / 255
    grain = np.random.default_rng(rng.getrandbits(32)).normal(0, 1, alpha.shape)
    photo = rgba[..., :3] * alpha + paper * (1 - alpha) + grain
    out.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(photo.round().clip(0, 255).astype(np.uint8)).save(
        out, quality=rng.randint(80, 92)
    )
    return alpha[..., 0]


def _shadow(alpha, floor, rng):
    """The silhouette laid back on the floor, hard or soft, and a pool under the base."""

    def laid(squash, lean, blur):
        matrix = 1, lean / squash, -lean * floor / squash, 0, 1 / squash, floor * (1 - 1 / squash)
        flat = alpha.transform(
            alpha.size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR
        )
        return np.array(flat.filter(ImageFilter.GaussianBlur(blur * max(alpha.size)))) / 255

    cast = laid(rng.uniform(0.2, 0.4), rng.uniform(-0.5, 0.5), rng.uniform(0.002, 0.02))
    return 1 - (1 - rng.uniform(0.2, 0.45) * cast) * (1 - 0.45 * laid(0.08, 0, 0.012))
