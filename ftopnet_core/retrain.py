"""From a data set to a folder of weights. Every stage resumes from `FOLDER/training/`."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import torch

from ftopnet_core.backbone import Backbone
from ftopnet_core.data.pairs import PairSource
from ftopnet_core.data.scene import Scene
from ftopnet_core.ftopnet.config import Config, Losses
from ftopnet_core.ftopnet.model import FTOPNet
from ftopnet_core.ftopnet.training import Schedule, train_ftopnet
from ftopnet_core.models import SHIPPED
from ftopnet_core.scorer.features import Features, categories_of, extract
from ftopnet_core.scorer.model import Scorer
from ftopnet_core.scorer.training import train_scorer
from ftopnet_core.storage import load_scorer, save_ftopnet, save_scorer
from ftopnet_core.support.hardware import wide_range_dtype
from ftopnet_core.support.loop import Run
from ftopnet_core.support.weights import WeightsFormat
from ftopnet_core.teaching import TaughtPairs

FEATURES = WeightsFormat("cache of scorer features", 1)


def features_file(out: Path, scenes: Sequence[Scene]) -> Path:
    """Named after the annotations, so that other data never meets a stale cache."""
    digest = hashlib.sha256(repr([(s.path.name, s.instances) for s in scenes]).encode())
    return out / "training" / f"features-{digest.hexdigest()[:12]}.safetensors"


def fit_scorer(
    scenes: Sequence[Scene], backbone: Backbone, out: Path, steps: int, seed: int, run: Run
) -> Scorer:
    cache = features_file(out, scenes)
    if cache.exists():
        data = Features(**FEATURES.load(cache)[0])
    else:
        data = extract(scenes, backbone, run.progress if run.team.leads else None)
        if run.team.leads:
            FEATURES.save(cache, vars(data), {})
    run = replace(run, state_file=cache.with_name("scorer.state"))
    scorer = train_scorer(scenes, data, steps, seed, run)
    if run.team.leads:
        training = {"steps": steps, "seed": seed, "scenes": len(scenes)}
        save_scorer(out, scorer, categories_of(scenes), training)
    return scorer


def fit_teacher(
    scenes: Sequence[Scene], out: Path, steps: int, seed: int, dinov2: Path | None, run: Run
) -> TaughtPairs:
    """A scorer that is trained and saved or, with no steps, the shipped one."""
    device = run.team.device
    backbone = Backbone(dinov2).to(device, wide_range_dtype(device))
    scorer = fit_scorer(scenes, backbone, out, steps, seed, run) if steps else load_scorer(SHIPPED)
    return TaughtPairs(scenes, backbone, scorer.to(device))


def fit_ftopnet(
    source: PairSource, out: Path, config: Config, losses: Losses, schedule: Schedule, run: Run
) -> None:
    torch.manual_seed(schedule.seed)
    model = FTOPNet(config)
    if config.foreground == "resnet18":
        model.resnet.load_imagenet()
    train_ftopnet(
        model, source, losses, schedule, replace(run, state_file=out / "training/ftopnet.state")
    )
    if run.team.leads:
        save_ftopnet(out, model, asdict(losses) | asdict(schedule))
