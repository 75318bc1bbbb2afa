"""A default finetune step against the authors' recipe: all UNet weights, in fp32, with AdamW."""

import argparse
import gc
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from measure import BOTTLE, peak_memory, timed

from carecom_core.api import read_product
from carecom_core.renderers.carecom.model.calibrated_unet import load_unet
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
from carecom_core.renderers.carecom.training.examples import Examples
from carecom_core.renderers.carecom.training.finetune import finetune
from carecom_core.renderers.carecom.training.settings import Settings
from ftopnet_core.support.hardware import best_device
from ftopnet_core.support.loop import Run


def authors(base, steps):
    """Their frozen encoders, which they also run at every step, are left out in their favour."""
    device = best_device()
    unet = load_unet(base, torch.float32).to(device).requires_grad_()
    optimiser = torch.optim.AdamW(unet.parameters(), 1e-5)

    def step():
        inputs, context = (
            torch.randn(1, 9, 64, 64, device=device),
            torch.randn(1, 1285, 768, device=device),
        )
        loss = unet(inputs, 500, context).sample.square().mean()
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        loss.item()

    return min(timed(step) for _ in range(steps))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", type=Path, required=True)
    parser.add_argument(
        "--steps", type=int, default=Settings.steps if torch.cuda.is_available() else 8
    )
    args = parser.parse_args()
    base, marks = Checkpoint.open(args.checkpoint), []
    encoding = [0.0]

    def counted(draw):
        def wrapper(*arguments):
            started = time.perf_counter()
            batch = draw(*arguments)
            encoding.append(time.perf_counter() - started)
            return batch

        return wrapper

    with (
        tempfile.TemporaryDirectory() as folder,
        patch.object(Examples, "draw", counted(Examples.draw)),
    ):
        out, run = (
            Path(folder, "adapter.safetensors"),
            Run(progress=lambda *_: marks.append(time.perf_counter())),
        )
        whole = timed(
            lambda: finetune(base, read_product(BOTTLE), out, Settings(args.steps), run=run)
        )
        print(
            f"{args.steps} steps, with loading: {whole:.0f} s; "
            f"adapter {out.stat().st_size / 1e6:.0f} MB"
        )
    step = float(np.median(np.diff(marks) - encoding[2:]))
    print(f"step from the caches: {step:.3f} s; filling them takes {sum(encoding):.0f} s in all")
    print(f"peak RAM: {peak_memory():.1f} GB", flush=True)
    if torch.cuda.is_available():
        print(f"peak GPU memory: {torch.cuda.max_memory_reserved() / 1e9:.1f} GB")
    gc.collect()
    theirs = authors(base, 3)
    print(f"authors' step: {theirs:.3f} s, {peak_memory():.1f} GB; {theirs / step:.2f}x")


if __name__ == "__main__":
    main()
