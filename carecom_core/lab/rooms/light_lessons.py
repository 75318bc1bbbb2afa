"""From a studio's assets to the weights that read light and viewpoints. It resumes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from carecom_core.imaging.tensors import to_batch
from carecom_core.lab.rooms.lamps import lit_pictures
from carecom_core.lab.rooms.materials import Assets
from carecom_core.lab.rooms.packshots import random_packshots
from carecom_core.support.loop import Run
from ftopnet_core.backbone import Backbone
from ftopnet_core.reading.light_training import STEPS, train_light_reader, train_viewpoint
from ftopnet_core.reading.lighting import Clues, tokens_of
from ftopnet_core.reading.sight import look
from ftopnet_core.reading.viewpoint import features_of
from ftopnet_core.storage import save_light_reader, save_viewpoint
from ftopnet_core.support.hardware import wide_range_dtype
from ftopnet_core.support.weights import WeightsFormat

FORMAT = WeightsFormat("cache of a render's features", 1)
GRID, ROWS = (28, 20), slice(7, 287)
"""DINOv2's patches, and the rows of a render that they cover."""

Lesson = dict[str, Tensor]


def learn_light(
    assets: Assets, out: Path, sets: int, things: int, effort: float, run: Run, dinov2: Path | None
) -> None:
    """`effort` scales the steps."""
    backbone = Backbone(dinov2).to(run.team.device, wide_range_dtype(run.team.device))
    steps, work = max(2, round(effort * STEPS)), out / "training"

    lit = _lessons(work / "lights", partial(_lit_set, assets, backbone), sets, run)
    truth = Clues(*(lit[name] for name in Clues._fields))
    reader = train_light_reader(lit["tokens"], truth, steps, run)
    save_light_reader(out, reader, {"steps": steps, "sets": sets})

    views = _lessons(work / "views", partial(_thing, assets, backbone), things, run)
    viewpoint = train_viewpoint(views["features"], views["angles"], steps, run)
    save_viewpoint(out, viewpoint, {"steps": steps, "things": things})


def _lessons(folder: Path, make: Callable[[int], Lesson], count: int, run: Run) -> Lesson:
    lessons = []
    for seed in range(count):
        if not (path := folder / f"{seed:05}.safetensors").exists():
            FORMAT.save(path, make(seed), {})
        lessons.append(load_file(path))
        if run.progress:
            run.progress(seed + 1, count, {})
    return {name: torch.cat([each[name] for each in lessons]) for name in lessons[0]}


@torch.no_grad()
def _lit_set(assets: Assets, backbone: Backbone, seed: int) -> Lesson:
    """Each picture and its mirror image, so that nothing but the light tells left from right."""
    tokens, labels = [], []
    for pixels, label in lit_pictures(assets, seed):
        picture = to_batch([pixels[ROWS]])[0]
        tokens += [tokens_of(look(backbone, x, GRID).patches) for x in (picture, picture.flip(-1))]
        labels += [label, label.mirrored()]
    return {"tokens": torch.stack(tokens).bfloat16().cpu()} | Clues.of(labels)._asdict()


@torch.no_grad()
def _thing(assets: Assets, backbone: Backbone, seed: int) -> Lesson:
    features, angles = [], []
    for rgba, angle in random_packshots(assets, seed):
        cutout = to_batch([rgba])[0]
        features += [features_of(backbone, each) for each in (cutout, cutout.flip(-1))]
        angles += [angle, angle]
    return {"features": torch.stack(features).cpu(), "angles": torch.tensor(angles)}
