"""What the miniature shows about the method, on objects held out from its training."""

import argparse
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from carecom_core.api import Picture, Product, write_picture
from carecom_core.finishing.generative import finish
from carecom_core.finishing.stitch import as_edit
from carecom_core.imaging.tensors import to_arrays, to_batch
from carecom_core.lab.evaluation.plots import distance_plot, labelled_grid
from carecom_core.lab.evaluation.scores import ClipIdentity, DinoIdentity
from carecom_core.lab.evaluation.trace import Trace
from carecom_core.lab.miniature import CHECKPOINT
from carecom_core.lab.miniature.showcase import Trial, draw_trials, features
from carecom_core.renderers.carecom.model.adapter import Adapter
from carecom_core.renderers.carecom.model.calibration import TABLE_3
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
from carecom_core.renderers.carecom.model.diffusers_model import DiffusersModel
from carecom_core.renderers.carecom.model.tokens import Tokens
from carecom_core.renderers.carecom.recipe import Recipe
from carecom_core.renderers.carecom.training.finetune import finetune
from carecom_core.renderers.carecom.training.settings import Settings
from ftopnet_core.support.hardware import best_device, compute_dtype


class Study:
    """Each seed has its own objects and noise. A row is the mean and deviation over seeds."""

    def __init__(self, args):
        self.args, self.base = args, Checkpoint.open(args.checkpoint)
        self.model = DiffusersModel(self.base)
        device = best_device()
        self.identities = [
            kind().to(device, compute_dtype(device)) for kind in (DinoIdentity, ClipIdentity)
        ]
        self.truths = cache(
            lambda model, trials: model.embed([t.window[t.box.slices] for t in trials])
        )
        self.groups = [
            [
                Trial.of(f"{args.split}/{seed}/{n}", self.base.architecture)
                for n in range(args.objects)
            ]
            for seed in range(args.seeds)
        ]
        self.examples, self.baseline = {}, None

    def scores(self, trials, drawn):
        """Each identity with the ground truth, and the mean error in the box in levels of 255."""
        pairs = list(zip(trials, drawn, strict=True))
        crops = [picture[trial.box.slices] for trial, picture in pairs]
        cosines = (
            model.embed(crops) * self.truths(model, tuple(trials)) for model in self.identities
        )
        errors = [
            np.abs(picture - trial.window)[trial.box.slices].mean() for trial, picture in pairs
        ]
        return *(100 * float(each.sum(dim=1).mean()) for each in cosines), 255 * np.mean(errors)

    def row(self, name, results, baseline=None):
        """Prints the results or, given a baseline, their paired changes from it."""
        results = np.array(results)
        shown, sign = (results, "") if baseline is None else (results - baseline, "+")
        cells = (f"{column.mean():{sign}.1f} ± {column.std(ddof=1):.1f}" for column in shown.T)
        print(name, *cells, sep=" | ", flush=True)
        return results

    def draw(self, seed, trials, views=5, shift=0, model=None, **options):
        model = model or self.model
        sources = trials[shift:] + trials[:shift]
        tokens = Tokens.of(features(model, [trial.views[:views] for trial in sources]))
        return draw_trials(model, trials, tokens, seed, **options)

    def compare(self, name, **options):
        drawn = [self.draw(seed, trials, **options) for seed, trials in enumerate(self.groups)]
        self.examples[name] = drawn
        return self.row(name, list(map(self.scores, self.groups, drawn)), self.baseline)

    def sampling(self):
        self.baseline = self.compare("default")
        self.compare("another object's references", shift=1)
        self.compare("one reference", views=1)
        for name, switches in list(TABLE_3.items())[:-1]:
            self.compare(f"Table 3: {name}", switches=switches)
        self.compare("50 DDIM steps", recipe=Recipe("ddim", 50))
        self.compare("10 steps", recipe=Recipe(steps=10))
        if self.args.pictures:
            self.examples["ground truth"] = [[trial.window for trial in self.groups[0]]]
            names = [
                "ground truth",
                "default",
                "one reference",
                "another object's references",
                "Table 3: ObjectStitch",
            ]
            pictures = [self.examples[name][0][n] for n in range(4) for name in names]
            write_picture(
                self.args.pictures / "miniature.png",
                Picture(labelled_grid(pictures, names, len(names))),
            )

    def finishing(self):
        def finished(trial, picture):
            plate = Picture(trial.bare)
            layers = finish(
                as_edit(plate, Picture(picture), trial.box), plate, Product(tuple(trial.views))
            )
            return layers.onto(plate).pixels

        vae = self.model.autoencoder
        trips = [
            to_arrays(vae.decode(vae.encode(to_batch([t.window for t in ts]))).clamp(0, 1))
            for ts in self.groups
        ]
        drawn = [self.draw(seed, trials) for seed, trials in enumerate(self.groups)]
        for name, sets in (("drawn", drawn), ("VAE round trip", trips)):
            before = self.row(name, list(map(self.scores, self.groups, sets)))
            after = [
                list(map(finished, trials, pictures))
                for trials, pictures in zip(self.groups, sets, strict=True)
            ]
            self.row(f"{name}, finished", list(map(self.scores, self.groups, after)), before)

    def distances(self):
        traces = []
        for seed, trials in enumerate(self.groups):
            tokens = Tokens.of(features(self.model, [trial.views for trial in trials]))
            trace = Trace(tokens, features(self.model, [[trial.truth] for trial in trials])[:, 0])
            draw_trials(
                self.model,
                trials,
                tokens,
                seed,
                on_step=lambda _, t, trace=trace: trace.record_tokens(t),
            )
            traces.append(trace.distances())
        means = {}
        for kind in traces[0]:
            table = np.array([[trace[kind][0], *trace[kind][1]] for trace in traces])
            means[kind] = table[:, 0].mean(), table[:, 1:].mean(axis=0)
            columns = {"original": 0, "step 1": 1, "step 10": 10, "step 20": 20}
            cells = (
                f"{k} {table[:, n].mean():.3f} ± {table[:, n].std(ddof=1):.3f}"
                for k, n in columns.items()
            )
            print(f"distance, {kind}:", "; ".join(cells))
        if self.args.pictures:
            write_picture(self.args.pictures / "distances.png", Picture(distance_plot(means)))

    def finetuning(self):
        """Each seed finetunes on five photos of its own objects, and draws them in 12 new settings."""
        results = {"before finetuning": [], "LoRA": [], "whole UNet": []}
        for seed in range(self.args.seeds):
            trials = [
                Trial.of(f"{self.args.split}/tuned/{seed}", self.base.architecture, take)
                for take in range(12)
            ]
            for name, scores in results.items():
                with tempfile.TemporaryDirectory() as folder:
                    out, model = Path(folder, "out.safetensors"), DiffusersModel(self.base)
                    if name != "before finetuning":
                        settings = Settings(
                            self.args.finetune_steps, whole_unet=name != "LoRA", seed=seed
                        )
                        finetune(self.base, Product(tuple(trials[0].views)), out, settings)
                    if name == "LoRA":
                        model.use(Adapter.load(out, self.base))
                    elif name == "whole UNet":
                        model = DiffusersModel(Checkpoint.open(out))
                    scores.append(self.scores(trials, self.draw(seed, trials, model=model)))
        before = self.row("before finetuning", results.pop("before finetuning"))
        for name, scores in results.items():
            self.row(name, scores, before)


def main():
    parts = "sampling", "distances", "finetuning", "finishing"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", type=Path, default=CHECKPOINT)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--split", default="test", help="names the objects; use another to develop")
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--objects", type=int, default=16, help="for each seed")
    parser.add_argument("--finetune-steps", type=int, default=Settings.steps)
    parser.add_argument("--pictures", type=Path)
    args = parser.parse_args()
    study = Study(args)
    print("setting | DINO | CLIP | error")
    for part in args.parts:
        getattr(study, part)()


if __name__ == "__main__":
    main()
