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


@dataclass(frozen=True)
class Augmentation:
    strength: float = 1.0
    """1 is the authors': colour jitter 0.3, hue 0.05, 20 degrees and mild perspective."""
    mirror: bool = False
    """Off, because a mirrored view has mirrored lettering."""

    def perturb(self, view: View, rng: random.Random) -> View:
        def jitter(amount: float) -> float:
            return rng.uniform(-amount, amount) * self.strength

        crop = view.bounds.slices
        size = limited(view.bounds.size, WORKING_SIZE)
        image = Image.fromarray(to_depth(view.pixels[crop], np.uint8)).resize(size)
        image = transforms.adjust_brightness(image, 1 + jitter(0.3))
        image = transforms.adjust_contrast(image, 1 + jitter(0.3))
        image = transforms.adjust_saturation(image, 1 + jitter(0.3))
        image = transforms.adjust_hue(image, jitter(0.05))
        image.putalpha(Image.fromarray(view.matte[crop]).resize(size))
        if self.mirror and rng.random() < 0.5:
            image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        image = transforms.pad(image, max(size) // 8 + 2).rotate(jitter(20), BILINEAR, expand=True)
        corners = [[0, 0], [image.width, 0], [image.width, image.height], [0, image.height]]
        moved = [
            [x + jitter(0.06) * image.width, y + jitter(0.06) * image.height] for x, y in corners
        ]
        rgba = np.array(transforms.perspective(image, corners, moved, InterpolationMode.BILINEAR))
        return View.of(rgba[..., :3], rgba[..., 3], transparent=True)
