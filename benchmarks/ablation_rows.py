"""One unseen object's part in Table 3: finetuning each row on it, and drawing it in new settings."""

import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch

from carecom_core.api import Product, Recipe
from carecom_core.imaging.pixels import resize
from carecom_core.lab.evaluation.scores import DinoIdentity
from carecom_core.lab.evaluation.trace import Trace
from carecom_core.lab.miniature.showcase import REFERENCES, Trial, draw_trials, features
from carecom_core.lab.studio.world import photograph
from carecom_core.renderers.carecom.model.adapter import Adapter
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
from carecom_core.renderers.carecom.model.diffusers_model import DiffusersModel
from carecom_core.renderers.carecom.model.tokens import Tokens
from carecom_core.renderers.carecom.switches import TABLE_3
from carecom_core.renderers.carecom.training.finetune import finetune
from carecom_core.renderers.carecom.training.losses import calibration_targets
from carecom_core.renderers.carecom.training.settings import Settings
from carecom_core.support.hardware import compute_dtype

BASELINE, FULL = "ObjectStitch", "CareCom"
AZIMUTHS = range(-75, 76, 5)
POSE_SIZE = 16, 16


@dataclass(frozen=True)
class Protocol:
    checkpoint: Path
    finetune_steps: int
    settings: int
    """How many new settings each object is drawn in, each with its own noise."""
    recipe: Recipe
    rows: tuple
    full: bool
    """Whether to add the controls, the ceilings, DINO and the pose."""


@dataclass
class Outcome:
    turns: list
    truths: list
    pictures: dict
    scores: dict
    """By row and then by measure, a value for each setting."""
    distances: dict


class Subject:
    def __init__(self, name, seed, protocol):
        self.name, self.seed, self.protocol = name, seed, protocol
        self.base = Checkpoint.open(protocol.checkpoint)
        self.model = DiffusersModel(self.base)
        self.trials = [Trial.of(name, self.base.architecture, n) for n in range(protocol.settings)]
        self.views = features(self.model, [self.trials[0].views]).expand(
            len(self.trials), -1, -1, -1
        )
        self.truth = features(self.model, [[trial.truth] for trial in self.trials])
        self.trace, self.pictures = Trace(Tokens.of(self.views), self.truth[:, 0]), {}

    def study(self):
        if self.protocol.full:
            self.draw("ObjectStitch, no finetune", switches=TABLE_3[BASELINE])
            self.draw("CareCom, no finetune")
        for row in self.protocol.rows:
            self.model.use(self.finetuned(row))
            self.draw(row, on_step=self._record if row == FULL else None)
            if self.protocol.full and row == BASELINE:
                self.draw("ceiling: the truth as the reference", self.truth)
            if self.protocol.full and row == FULL:
                self.draw_controls()
        truths = [trial.window for trial in self.trials]
        scores = {row: self.scores(pictures) for row, pictures in self.pictures.items()}
        turns = [trial.turn for trial in self.trials]
        return Outcome(turns, truths, self.pictures, scores, self.trace.distances())

    def finetuned(self, row):
        """Every row has the same steps, examples and noise. The adapter remembers its switches."""
        settings = Settings(self.protocol.finetune_steps, seed=self.seed, **vars(TABLE_3[row]))
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder, "adapter.safetensors")
            finetune(self.base, Product(tuple(self.trials[0].views)), out, settings)
            return Adapter.load(out, self.base)

    def draw(self, row, views=None, **options):
        tokens = Tokens.of(self.views if views is None else views)
        self.pictures[row] = draw_trials(
            self.model, self.trials, tokens, self.seed, recipe=self.protocol.recipe, **options
        )

    def draw_controls(self):
        """The finetuned CareCom, with something else in the place of its calibrators' work."""
        targets = calibration_targets(Tokens.of(self.views), self.truth[:, 0])

        def mean_tokens(calibrator, tokens, encoded):
            by_view = tokens.unflatten(1, (REFERENCES, -1))
            return by_view.mean(dim=1, keepdim=True).expand_as(by_view).flatten(1, 2)

        def other_scene(calibrator, tokens, encoded):
            return calibrator.forward(tokens, encoded.roll(1, 0))

        def perfect(calibrator, tokens, encoded):
            is_global = calibrator is self.model.calibrators.grfc
            return (targets.global_ if is_global else targets.local).to(tokens)

        controls = {
            "control: mean tokens": mean_tokens,
            "control: another scene's features": other_scene,
            "ceiling: perfect calibration": perfect,
        }
        for row, replacement in controls.items():
            with ExitStack() as hooks:
                for calibrator in self.model.calibrators.children():
                    hook = lambda module, given, _, call=replacement: call(module, *given)  # noqa: E731
                    hooks.enter_context(calibrator.register_forward_hook(hook))
                self.draw(row)
        self.draw("CareCom, one reference", self.views[:, :1])

    def scores(self, pictures):
        crops = [picture[t.box.slices] for t, picture in zip(self.trials, pictures, strict=True)]
        truths = [trial.window[trial.box.slices] for trial in self.trials]
        errors = [255 * np.abs(a - b).mean() for a, b in zip(crops, truths, strict=True)]
        if not self.protocol.full:
            return {"error": errors}
        if not hasattr(self, "_embedded"):
            self._embedded = _dino().embed(truths)
        identity = 100 * (_dino().embed(crops) * self._embedded).sum(dim=1)
        poses = [
            abs(azimuth_of(crop, self.name, REFERENCES + n) - self.trials[n].azimuth)
            for n, crop in enumerate(crops)
        ]
        return {"error": errors, "DINO": identity.tolist(), "pose": poses}

    def _record(self, _, calibrated):
        self.trace.record_tokens(calibrated)


def study(name, seed, protocol):
    torch.set_num_threads(1)
    return Subject(name, seed, protocol).study()


def azimuth_of(crop, subject, take):
    """By analysis by synthesis: the turn of the real object that looks most like the crop."""
    small = resize(crop, POSE_SIZE)
    errors = [
        np.average(np.abs(small - picture).mean(axis=2), weights=matte)
        for picture, matte in _turntable(subject, take)
    ]
    return AZIMUTHS[np.argmin(errors)]


@cache
def _turntable(subject, take):
    views = (photograph(subject, take, azimuth).view for azimuth in AZIMUTHS)
    return [[resize(x[v.bounds.slices], POSE_SIZE) for x in (v.pixels, v.matte)] for v in views]


@cache
def _dino():
    return DinoIdentity().to(torch.device("cpu"), compute_dtype(torch.device("cpu")))
