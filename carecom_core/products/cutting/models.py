"""The three models that cutting out needs. All are under licences that allow commercial use."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from carecom_core.imaging.pixels import BICUBIC, Array, resize, size_of
from carecom_core.imaging.tensors import to_batch
from carecom_core.products.cutting.captions import QUESTIONS
from carecom_core.products.cutting.saliency import Patches
from carecom_core.products.cutting.sam import SAM, Sam
from carecom_core.support.hardware import best_device, wide_range_dtype
from carecom_core.support.hub import HubModel, MissingModel
from ftopnet_core import clip
from ftopnet_core.backbone import PATCH, Backbone
from ftopnet_core.models import CLIP, DINOV2

PATCHES = 1024
"""About how many patches DINOv2 sees of a photo."""


class CuttingModels(nn.Module):
    def __init__(self, folder: Path | None = None, dinov2: Path | None = None) -> None:
        """`folder` may hold each model in a folder of its own name. Others come from the hub."""
        super().__init__()
        places = {model: folder and folder / model.folder_name for model in (SAM, DINOV2, CLIP)}
        places[DINOV2] = dinov2 or places[DINOV2]
        _require_all(places)
        self.sam = Sam(places[SAM])
        self.dino = Backbone(places[DINOV2], attends=True)
        self.captions = Captions(places[CLIP])

    def fastest(self) -> "CuttingModels":
        return self.to(best_device(), wide_range_dtype(best_device()))

    @torch.no_grad()
    def patches(self, photo: Array) -> Patches:
        width, height = size_of(photo)
        aspect = min(max(width / height, 1 / 16), 16)
        columns, rows = round((PATCHES * aspect) ** 0.5), round((PATCHES / aspect) ** 0.5)
        pixels = to_batch([resize(photo, (columns * PATCH, rows * PATCH), BICUBIC)])[0]
        features, attention = self.dino.attended(pixels)
        return Patches(
            normalize(features, dim=1).cpu().numpy(), attention.view(rows, columns).cpu().numpy()
        )


class Captions(nn.Module):
    """Zero-shot answers to `QUESTIONS`. Only CLIP's picture tower is kept."""

    texts: Tensor

    def __init__(self, folder: Path | None) -> None:
        super().__init__()
        captions = [caption for yes, no in QUESTIONS.values() for caption in yes + no]
        self.register_buffer("texts", clip.embed_texts(captions, folder))
        self.tower = clip.PictureTower(folder)

    @torch.no_grad()
    def forward(self, photo: Array) -> dict[str, float]:
        """The probability of yes, for each question."""
        pixels = to_batch([resize(photo, (clip.SIDE, clip.SIDE), BICUBIC)])
        logits = clip.TEMPERATURE * self.texts.float() @ self.tower(pixels)[0]
        groups = logits.split([len(yes + no) for yes, no in QUESTIONS.values()])
        return {
            question: float(group.softmax(dim=0)[: len(yes)].sum())
            for (question, (yes, _)), group in zip(QUESTIONS.items(), groups, strict=True)
        }


def _require_all(places: dict[HubModel, Path | None]) -> None:
    """Name every model that is missing, so that one trip to a network is enough."""
    missing = []
    for model, folder in places.items():
        try:
            model.locate(folder)
        except MissingModel as error:
            missing.append(str(error))
    if missing:
        raise MissingModel(". ".join(missing))
