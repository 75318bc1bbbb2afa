"""The `exact` renderer: a view's own pixels, set into the scene."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np

from carecom_core.finishing.look import Look
from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.flags import enlargement_flags
from carecom_core.imaging.layers import Layer, Layers
from carecom_core.imaging.palette import colour_difference, main_colours, opaque_colours
from carecom_core.imaging.pixels import Array, blur, ramp, to_encoded
from carecom_core.products.product import View
from carecom_core.renderers.contract import Identity, Order, Renderer, Rest
from carecom_core.renderers.exact.shadow import Shadow, shadow_layer
from carecom_core.scene.light import Light
from carecom_core.scene.scene import Scene

ALLOWED_SHIFT = 2.2
"""CIEDE2000 that the light may take from a locked colour; grain and rounding use the rest."""
OWN_SOFTNESS = 0.9
"""The blur, in pixels, that a sharp photo's edges already have."""


@dataclass(frozen=True)
class Exact(Renderer):
    """The hero view's own pixels, matched in light and with a shadow. It needs no model."""

    views = "hero"
    generative = False

    look: Look = Look()

    @property
    def identity(self) -> Identity:
        return {"renderer": "exact"} | asdict(self.look)

    def _begin(self, orders: Sequence[Order]) -> list[Rest]:
        return [partial(self._render, order) for order in orders]

    def _render(self, order: Order) -> Layers:
        hero = order.product.converted(order.scene.plate.profile).hero
        return render_exact(hero, order.scene, order.box, self.look, order.seed)


def render_exact(view: View, scene: Scene, box: Box, look: Look = Look(), seed: int = 0) -> Layers:
    """`view` fitted inside `box`. The seed decides the grain."""
    box = box.inside(scene.plate.size).fitted(view.aspect)
    light, enlargement = scene.lighting.at(box), max(box.size) / max(view.bounds.size)
    planes, alpha = view.cutout.resized(box.size)

    # Capped at a share of the product's size: the product is the subject, and its label must read.
    missing = max(0.0, light.softness**2 - (OWN_SOFTNESS * max(1, enlargement)) ** 2) ** 0.5
    sigma = look.match * min(0.6 * missing, max(box.size) / 700)
    if sigma > 0.35:
        planes, alpha = np.stack([blur(plane, sigma) for plane in planes]), blur(alpha, sigma)

    gain, haze = _grade(main_colours(opaque_colours(view.swatch)), light, look)
    planes *= gain[:, None, None]
    planes /= np.maximum(alpha, 1e-6)
    planes = to_encoded(planes + haze)
    if light.grain * look.match > 0.002:
        noise = np.random.default_rng(seed).standard_normal(alpha.shape, np.float32)
        planes += light.grain * look.match * noise
    product = Layer(box, np.moveaxis(planes.clip(0, 1), 0, 2), alpha)

    staged = scene.stage.light
    shadow = Shadow(
        look.contact_shadow,
        look.cast_shadow,
        _first(look.shadow_direction, staged.shadow_direction, light.direction),
        _first(look.shadow_softness, staged.shadow_softness, 1 - light.hardness),
    )
    return Layers(
        box,
        _with_reflection(product, look.reflection, scene.plate.size),
        shadow_layer(alpha, box, scene.plate.size, shadow),
        enlargement,
        enlargement_flags(enlargement, "use a larger photo of it"),
    )


def _first(option: float | None, staged: float | None, estimate: float) -> float:
    return next(value for value in (option, staged, estimate) if value is not None)


def _grade(palette: Array, light: Light, look: Look) -> tuple[Array, float]:
    """The gain and black level of the scene's light, as far as the colour lock lets them go."""
    shares = np.linspace(0, look.match, 12, dtype=np.float32)[:, None, None]
    gains, hazes = light.exposure**look.match * light.tint ** (0.6 * shares), light.haze * shares
    shifts = colour_difference((palette * gains + hazes).clip(0, 1), palette).max(axis=1)
    allowed = np.logical_and.accumulate(shifts * look.colour_lock <= ALLOWED_SHIFT)
    index = max(0, int(allowed.sum()) - 1)
    return gains[index, 0], float(hazes[index, 0, 0])


def _with_reflection(product: Layer, strength: float, picture: Size) -> Layer:
    """Each column mirrored about its own lowest point, so that the reflection meets the base."""
    box = product.box
    reach = min(int(0.45 * box.height), picture[1] - box.y2)
    if not strength or reach < 1:
        return product
    rgba = np.pad(np.dstack([product.colour, product.alpha]), ((0, reach), (0, 0), (0, 0)))
    rows = np.arange(len(rgba))[:, None]
    bottom = ((rgba[..., 3] > 0.5) * rows).max(axis=0)
    ground = np.maximum(bottom, box.height - 0.2 * min(box.size)).astype(int)
    mirrored = np.take_along_axis(rgba, np.clip(2 * ground - rows, 0, box.height - 1)[..., None], 0)
    fade = (rows >= ground) * (1 - ramp(rows - ground, -0.2 * reach, reach))
    under = (0.6 * strength * fade * mirrored[..., 3] * (1 - rgba[..., 3])).astype(np.float32)
    alpha = rgba[..., 3] + under
    colour = rgba[..., :3] * rgba[..., 3:] + mirrored[..., :3] * under[..., None]
    extended = Box(box.x1, box.y1, box.x2, box.y2 + reach)
    return Layer(extended, colour / np.maximum(alpha, 1e-6)[..., None], alpha)
