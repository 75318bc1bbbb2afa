"""The paper's scores (section 4.2), and CLIP identity."""

from collections.abc import Sequence
from pathlib import Path
from weakref import WeakKeyDictionary

import torch
from skimage.metrics import structural_similarity
from torch import Tensor, nn
from torch.nn.functional import normalize
from torchvision.transforms.v2.functional import normalize as standardise

from carecom_core.imaging.box import Box
from carecom_core.imaging.pixels import Array, mix, resize, size_of, to_float
from carecom_core.imaging.tensors import to_batch
from carecom_core.products.product import View
from carecom_core.renderers.carecom.model.encoder import CLIP_MEAN, CLIP_STD
from carecom_core.support.errors import UserError
from ftopnet_core.backbone import Backbone

CLIP_MODEL, CLIP_WEIGHTS = "ViT-B-32-quickgelu", "openai"


class Identity(nn.Module):
    """How like a product a crop is: the cosine of their embeddings, times 100."""

    size = 224

    def __init__(self) -> None:
        super().__init__()
        self._seen = WeakKeyDictionary[View, Tensor]()

    def embed(self, crops: Sequence[Array]) -> Tensor:
        pixels = to_batch([resize(crop, (self.size, self.size)) for crop in crops])
        with torch.no_grad():
            return normalize(self(pixels).float(), dim=-1).cpu()

    def score(self, picture: Array, box: Box, views: Sequence[View]) -> float:
        """Against the nearest view, as the paper does where there is no ground truth."""
        new = [view for view in views if view not in self._seen]
        drawn, *embeddings = self.embed([picture[box.slices], *map(product_crop, new)])
        self._seen.update(zip(new, embeddings, strict=True))
        return 100 * max(float(self._seen[view] @ drawn) for view in views)


class DinoIdentity(Identity):
    def __init__(self, folder: Path | None = None) -> None:
        super().__init__()
        self.backbone = Backbone(folder)

    def forward(self, pixels: Tensor) -> Tensor:
        token: Tensor = self.backbone(pixels)[0]
        return token


class ClipIdentity(Identity):
    def __init__(self, weights: str | None = CLIP_WEIGHTS) -> None:
        """`weights` is one of open_clip's tags, or a file."""
        import open_clip

        super().__init__()
        try:
            self.visual = open_clip.create_model(CLIP_MODEL, pretrained=weights).visual.eval()
        except (OSError, RuntimeError) as error:
            raise UserError(
                f"CLIP's weights ({CLIP_MODEL}, {weights}) could not be loaded"
            ) from error

    def forward(self, pixels: Tensor) -> Tensor:
        pixels = standardise(pixels, list(CLIP_MEAN), list(CLIP_STD))
        embedding: Tensor = self.visual(pixels.to(next(self.parameters())))
        return embedding


def product_crop(view: View) -> Array:
    """A view's bounds; grey stands in for transparency."""
    crop = to_float(view.pixels[view.bounds.slices])
    return mix(0.5, crop, to_float(view.matte[view.bounds.slices])) if view.transparent else crop


def background_ssim(picture: Array, background: Array, box: Box) -> float:
    """SSIM with the box blacked out in both."""
    if picture.shape != background.shape:
        raise UserError(
            f"the picture is {size_of(picture)} and its background {size_of(background)}"
        )
    outside = 1 - box.mask(size_of(picture))[..., None]
    pair = (to_float(each) * outside for each in (picture, background))
    return float(structural_similarity(*pair, data_range=1, channel_axis=2, gaussian_weights=True))
