"""A standing product's reflection in a glossy surface. It is part of the product's layer."""

import math

import numpy as np

from carecom_core.imaging.box import Box
from carecom_core.imaging.layers import Layer
from carecom_core.imaging.pixels import Array, blur, mix, ramp
from carecom_core.renderers.exact.pose import Pose
from carecom_core.renderers.exact.support import Support, sampled
from carecom_core.scene.scene import Scene

REACH = 0.45
"""Of the product's height."""
VARNISH = 0.7
"""The strength for a surface that is surely glossy, seen edge on."""
MOST_OPAQUE = 0.6
HIGHEST_MIRROR = 0.2
"""Of the product's shorter side. What is higher above the base is mirrored about that level."""
CREASE = 0.06
"""Of the reach: it fades in, so as not to hide the line of contact."""
BLUR = 0.012
"""Of the product's size, at the reflection's far end."""


def gloss_of(scene: Scene, pose: Pose) -> float:
    """The stage's; or by the reading, and the weaker the more steeply the surface is seen."""
    if scene.stage.gloss is not None or not scene.setting:
        return scene.stage.gloss or 0.0
    return VARNISH * scene.setting.gloss * (1 - math.sin(math.radians(pose.angle))) ** 2


def with_reflection(product: Layer, strength: float, support: Support, scene: Scene) -> Layer:
    """Each column is mirrored about its own lowest point, so that the reflection meets the base."""
    box = product.box
    reach = min(int(REACH * box.height), scene.plate.size[1] - box.y2)
    if not strength or reach < 1:
        return product
    lowest = box.height - 1 - (product.alpha[::-1] > 0.5).argmax(axis=0)
    lowest = np.where(product.alpha.max(axis=0) > 0.5, lowest, 0)
    ground = np.maximum(lowest, box.height - HIGHEST_MIRROR * min(box.size)).astype(int)
    strip = Box(box.x1, box.y1 + int(ground.min()), box.x2, box.y2 + reach)
    rows = np.arange(strip.y1, strip.y2)[:, None] - box.y1
    depth = ((rows - ground) / reach).astype(np.float32)

    source = np.clip(2 * ground - rows, 0, box.height - 1), np.arange(box.width)
    mirrored = np.dstack([product.colour[source], np.ones_like(depth)])
    mirrored *= product.alpha[source][..., None]
    mirrored = mix(mirrored, blur(mirrored, BLUR * max(box.size)), ramp(depth, -0.1, 0.5))
    weight = MOST_OPAQUE * strength * ramp(depth, 0, CREASE) * ramp(depth, 1, -0.2)
    weight *= sampled(support.own, strip, scene.plate.size)
    if scene.keep_out is not None:
        weight *= 1 - scene.keep_out[strip.slices]
    return _over(product, mirrored * weight[..., None], strip)


def _over(product: Layer, premultiplied: Array, strip: Box) -> Layer:
    box = product.box
    below = (0, strip.y2 - box.y2), (0, 0)
    colour, alpha = np.pad(product.colour, (*below, (0, 0))), np.pad(product.alpha, below)
    rows = slice(strip.y1 - box.y1, None)
    own = alpha[rows, :, None]
    under = premultiplied * (1 - own)
    colour[rows] = (colour[rows] * own + under[..., :3]) / np.maximum(own + under[..., 3:], 1e-6)
    alpha[rows] += under[..., 3]
    return Layer(Box(box.x1, box.y1, box.x2, strip.y2), colour, alpha)
