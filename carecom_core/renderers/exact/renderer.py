"""The `exact` renderer: a view's own pixels, set into the scene."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import ClassVar, Literal

import numpy as np

from carecom_core.finishing.look import Look, ReadPlate
from carecom_core.imaging.flags import enlargement_flags
from carecom_core.imaging.layers import Layer, Layers
from carecom_core.imaging.pixels import Array, blur, resize, size_of, to_encoded
from carecom_core.renderers.contract import Identity, Order, Renderer, Rest
from carecom_core.renderers.exact.laying import laid
from carecom_core.renderers.exact.pose import Pose
from carecom_core.renderers.exact.reflection import gloss_of, with_reflection
from carecom_core.renderers.exact.shade import Shade
from carecom_core.renderers.exact.shading import Shading
from carecom_core.renderers.exact.shadow import shadow_layer
from carecom_core.renderers.exact.support import Support
from carecom_core.scene.light import light_of
from carecom_core.scene.stage import StageLight
from carecom_core.scene.tone import Tone
from ftopnet_core.light import Light

OWN_SOFTNESS = 0.9
"""The blur, in pixels, that a sharp photo's edges already have."""
MOST_BLUR = 1 / 700
"""Of the product's size: the product is the subject, and its label must read."""
FAINTEST_GRAIN = 0.002
WIDEST_ON_A_WALL, HIGHEST_ON_A_WALL = 60.0, 55.0
"""Degrees. Light that only grazes a wall, or is behind it, is not what lights it."""


@dataclass(frozen=True)
class Exact(Renderer):
    """The hero view's own pixels, under the scene's light and with its shadow."""

    views: ClassVar[Literal["hero", "all"]] = "hero"
    generative: ClassVar[bool] = False

    look: Look = Look()

    @property
    def identity(self) -> Identity:
        return {"renderer": "exact"} | asdict(self.look)

    @property
    def read_plate(self) -> ReadPlate:
        return self.look.read_plate

    @property
    def light(self) -> StageLight:
        return _light_in(self.look)

    def _begin(self, orders: Sequence[Order]) -> list[Rest]:
        return [partial(render_exact, order, self.look) for order in orders]


def render_exact(order: Order, look: Look = Look()) -> Layers:
    """The hero view, fitted inside the box. The seed decides the grain."""
    scene = order.scene
    view = order.product.converted(scene.plate.profile).hero
    fitted = order.box.inside(scene.plate.size).fitted(view.aspect)
    enlargement = max(fitted.size) / max(view.bounds.size)
    pose = Pose.of(view, scene, fitted, order.product.facts.stance or order.stance, order.tallness)
    if pose.is_laid:
        box, planes, alpha = laid(view.cutout, fitted, pose)
    else:
        box, (planes, alpha) = fitted, view.cutout.resized(fitted.size)

    said = order.light.over(_light_in(look)).over(scene.stage.light)
    light, tone = _as_it_falls(light_of(scene, said), pose), scene.tones.at(box)
    if said.light_colour or said.ambient_colour:
        tone = replace(tone, tint=np.array(light.overall, np.float32))
    support = Support.of(scene, box, pose)
    shade = Shade.of(scene, box, support, light, measures=said.shadow_strength is None)

    missing = max(0.0, tone.softness**2 - (OWN_SOFTNESS * max(1, enlargement)) ** 2) ** 0.5
    sigma = look.match * min(0.6 * missing, MOST_BLUR * max(box.size))
    if sigma > 0.35:
        planes, alpha = np.stack([blur(plane, sigma) for plane in planes]), blur(alpha, sigma)
    shading = Shading.of(view, alpha, box, pose, light, shade, scene, tone, look)
    product = Layer(box, _developed(planes, alpha, shading, tone, look, order.seed), alpha)
    if pose.stands:
        gloss = gloss_of(scene, pose) if look.reflection is None else look.reflection
        product = with_reflection(product, gloss, support, scene)
    return Layers(
        fitted,
        product,
        shadow_layer(alpha, box, pose, light, shade, scene, look),
        enlargement,
        enlargement_flags(enlargement, "use a larger photo of it"),
    )


def _light_in(look: Look) -> StageLight:
    """Unchecked: any angle is a direction."""
    said = {name: getattr(look, name) for name in StageLight.model_fields}
    return StageLight.model_construct(**said)


def _as_it_falls(light: Light, pose: Pose) -> Light:
    if pose.stance != "hanging":
        return light
    sideways = np.sin(np.radians(light.direction))
    square_on = -np.degrees(np.arcsin(pose.normal[0]))
    direction = float(square_on + WIDEST_ON_A_WALL * sideways)
    return replace(light, direction=direction, height=min(light.height, HIGHEST_ON_A_WALL))


def _developed(
    planes: Array, alpha: Array, shading: Shading, tone: Tone, look: Look, seed: int
) -> Array:
    """(H, W, 3), encoded and with grain, from linear `planes` that are multiplied by alpha."""
    size, grain = size_of(alpha), tone.grain * look.match
    noise = np.zeros((), np.float32)
    if grain > FAINTEST_GRAIN:
        noise = grain * np.random.default_rng(seed).standard_normal(alpha.shape, np.float32)
    planes /= np.maximum(alpha, 1e-6)
    for channel, plane in enumerate(planes):
        plane *= resize(shading.gain[..., channel], size)
        plane += resize(shading.glow[..., channel], size)
        np.clip(to_encoded(plane) + noise, 0, 1, out=plane)
    return np.moveaxis(planes, 0, 2)
