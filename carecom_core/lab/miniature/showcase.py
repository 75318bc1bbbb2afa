"""What the miniature can do, on objects that it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from carecom_core.imaging.box import Box
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array, size_of, to_depth
from carecom_core.imaging.tensors import to_arrays, to_batch
from carecom_core.imaging.window import Window
from carecom_core.lab.evaluation.plots import labelled_grid
from carecom_core.lab.miniature import CHECKPOINT, GUIDANCE
from carecom_core.lab.studio.world import bare_table, photograph
from carecom_core.products.product import View
from carecom_core.renderers.carecom.model.architecture import Architecture
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
from carecom_core.renderers.carecom.model.diffusers_model import DiffusersModel
from carecom_core.renderers.carecom.model.reference import prepare_reference
from carecom_core.renderers.carecom.model.tokens import Tokens
from carecom_core.renderers.carecom.recipe import Recipe

REFERENCES = 5


@dataclass(frozen=True, eq=False)
class Trial:
    """Five views of an object, and a sixth photo whose box is to be filled."""

    views: list[View]
    truth: View
    window: Array
    box: Box
    bare: Array
    """The window without the object or its shadow."""
    azimuth: float
    turn: float
    """Degrees of azimuth from the nearest of the views."""

    @classmethod
    def of(cls, subject: str, architecture: Architecture, take: int = 0) -> "Trial":
        photos = [photograph(subject, n) for n in range(REFERENCES)]
        wanted, stated = photograph(subject, REFERENCES + take), architecture.stated
        views, truth, azimuth = [photo.view for photo in photos], wanted.view, wanted.pose[0]
        turn = min(abs(photo.pose[0] - azimuth) for photo in photos)
        window = Window.around(
            truth.bounds, size_of(truth.pixels), stated.resolution, stated.window_context
        )
        bare = window.cut(Picture(bare_table(subject, REFERENCES + take)))
        return cls(
            views, truth, window.cut(Picture(truth.pixels)), window.inner_box, bare, azimuth, turn
        )


def features(model: DiffusersModel, groups: Sequence[Sequence[View]]) -> Tensor:
    """(B, K, 1 + N, D), for B groups of K views."""
    prepared = model.encoder.prepare(view for views in groups for view in views)
    return model.encoder.encode(prepared).unflatten(0, (len(groups), -1))


def draw_trials(
    model: DiffusersModel, trials: Sequence[Trial], tokens: Tokens, seed: int = 0, **options: Any
) -> list[Array]:
    windows = to_batch([trial.window for trial in trials])
    masks = to_batch([trial.box.mask(size_of(trial.window)) for trial in trials])
    seeds = [seed * 1000 + index for index in range(len(trials))]
    return to_arrays(model.draw(windows, masks, tokens, seeds, **options))


def showcase(count: int = 3) -> Array:
    model = DiffusersModel(Checkpoint.open(CHECKPOINT))
    trials = [Trial.of(f"demo/{n}", model.checkpoint.architecture) for n in range(count)]
    tokens = Tokens.of(features(model, [trial.views for trial in trials]))
    drawn = draw_trials(model, trials, tokens, recipe=Recipe(guidance=GUIDANCE))
    pictures = []
    for trial, result in zip(trials, drawn, strict=True):
        erased = trial.window.copy()
        erased[trial.box.slices] = 0.5
        views = [prepare_reference(view, 32) for view in trial.views[:4]]
        pictures += [
            np.vstack([np.hstack(views[:2]), np.hstack(views[2:])]),
            erased,
            result,
            trial.window,
        ]
    labels = [
        "four of five references",
        "background and box",
        "teaching model, 64 px",
        "ground truth",
    ]
    return labelled_grid(pictures, labels, len(labels))


def miniature_inputs(subject: str = "demo/0") -> dict[str, Picture]:
    """An object's views, an empty table, and the photo that a perfect model would make of them."""
    names = [*(f"object/{take}.png" for take in range(REFERENCES)), "truth.png"]
    views = {name: photograph(subject, take).view for take, name in enumerate(names)}
    table = Picture(to_depth(bare_table(subject, REFERENCES), np.uint8))
    return {name: Picture(v.pixels, v.matte) for name, v in views.items()} | {"table.png": table}
