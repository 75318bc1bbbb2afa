"""The paper's geometry and colour perturbation of references (section 3.1)."""

import random
from dataclasses import dataclass

import numpy as np
from PIL import Image
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as transforms

from carecom_core.imaging.pixels import BILINEAR, limited, to_depth
from carecom_core.products.product import View

WORKING_SIZE = 512
COLOUR_JITTER = 0.3
"""For brightness, contrast and saturation, as a share of each."""
HUE_JITTER = 0.05
ROTATION_DEGREES = 20
CORNER_JITTER = 0.06
"""How far perspective moves each corner, as a share of the picture."""


@dataclass(frozen=True)
class Augmentation:
    strength: float = 1.0
    """1 is the authors'."""
    mirror: bool = False
    """Off, because a mirrored view has mirrored lettering."""

    def perturb(self, view: View, rng: random.Random, *, recolour: bool = True) -> View:
        """Without `recolour`, the same `rng` moves a map of labels just as it moved the photo."""

        def jitter(amount: float) -> float:
            return rng.uniform(-amount, amount) * self.strength

        crop = view.bounds.slices
        size = limited(view.bounds.size, WORKING_SIZE)
        image = Image.fromarray(to_depth(view.pixels[crop], np.uint8)).resize(size)
        brightness, contrast, saturation = (1 + jitter(COLOUR_JITTER) for _ in range(3))
        hue = jitter(HUE_JITTER)
        if recolour:
            image = transforms.adjust_brightness(image, brightness)
            image = transforms.adjust_contrast(image, contrast)
            image = transforms.adjust_saturation(image, saturation)
            image = transforms.adjust_hue(image, hue)
        image.putalpha(Image.fromarray(view.matte[crop]).resize(size))
        if self.mirror and rng.random() < 0.5:
            image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        image = transforms.pad(image, max(size) // 8 + 2)
        image = image.rotate(jitter(ROTATION_DEGREES), BILINEAR, expand=True)
        width, height = image.size
        corners = [[0, 0], [width, 0], [width, height], [0, height]]
        moved = [
            [x + jitter(CORNER_JITTER) * width, y + jitter(CORNER_JITTER) * height]
            for x, y in corners
        ]
        rgba = np.array(transforms.perspective(image, corners, moved, InterpolationMode.BILINEAR))
        return View.of(rgba[..., :3], rgba[..., 3], transparent=True)
