"""How far down a product's photo looks at it: a small head on DINOv2."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from ftopnet_core import backbone
from ftopnet_core.backbone import Backbone
from ftopnet_core.geometry import letterbox

SIDE, MARGIN = 168, 7
WIDTH, DROPOUT = 128, 0.25
MIDDLE = 45.0


class Viewpoint(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Dropout(DROPOUT),
            nn.Linear(2 * backbone.WIDTH, WIDTH),
            nn.GELU(),
            nn.Linear(WIDTH, 1),
        )

    def forward(self, features: Tensor) -> Tensor:
        """Degrees, from a batch of `features_of`."""
        degrees: Tensor = MIDDLE * (1 + self.layers(features)[:, 0].float())
        return degrees


def features_of(model: Backbone, cutout: Tensor) -> Tensor:
    """`cutout` is RGBA (4, H, W), cropped to the product."""
    picture = pad(letterbox(cutout, SIDE - 2 * MARGIN), (MARGIN,) * 4, value=0.5)
    whole, patches = model(picture[None])
    return torch.cat([whole[0], patches[0].mean(dim=0)])
