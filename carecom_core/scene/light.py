"""A picture's light: what was read, with what a person said in its place."""

from dataclasses import replace

import numpy as np

from carecom_core.imaging.pixels import luminance, to_linear
from carecom_core.scene.scene import Scene
from carecom_core.scene.stage import StageLight
from ftopnet_core.light import Colour, Light

FROM_A_SIDE = Light(height=42, softness=0.5, strength=0.5)
"""For a direction that is given where no key is known."""
SUNS_STRENGTH = 0.75
DIMMEST_CHANNEL = 0.02
"""Added to a colour, so that black is a neutral light and not none."""


def light_of(scene: Scene, said: StageLight = StageLight()) -> Light:
    """`said` overrules the stage, which overrules the reading."""
    said = said.over(scene.stage.light)
    light = scene.setting.light if scene.setting else Light()
    if said.shadow_direction is not None:
        if light.height == Light.height:
            light = replace(FROM_A_SIDE, colour=light.colour, ambient=light.ambient)
        light = replace(light, direction=said.shadow_direction)
    if said.shadow_softness is not None:
        least = SUNS_STRENGTH * (1 - said.shadow_softness)
        light = replace(light, softness=said.shadow_softness, strength=max(light.strength, least))
    if said.shadow_strength is not None:
        light = replace(light, strength=said.shadow_strength)
    if said.light_height is not None:
        light = replace(light, height=said.light_height)
    if said.light_colour:
        light = replace(light, colour=_colour(said.light_colour))
    if said.ambient_colour:
        light = replace(light, ambient=_colour(said.ambient_colour))
    return light


def _colour(hexadecimal: str) -> Colour:
    linear = to_linear(np.array(list(bytes.fromhex(hexadecimal[1:]))) / 255) + DIMMEST_CHANNEL
    red, green, blue = (linear / luminance(linear)).tolist()
    return red, green, blue
