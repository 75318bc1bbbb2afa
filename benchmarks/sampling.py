"""A 512 px picture from five views: the pack against the authors' recipe on stock diffusers."""

import argparse
import gc
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from diffusers import DDIMScheduler
from measure import BOTTLE, TABLE, carecom, peak_memory, timed

from carecom_core.api import Box, compose, read_picture, read_product
from carecom_core.imaging.reference import prepare_reference
from carecom_core.model.adapter import Adapter
from carecom_core.model.autoencoder import Autoencoder
from carecom_core.model.calibration import Calibrators
from carecom_core.model.checkpoint import Checkpoint
from carecom_core.model.denoiser import load_unet
from carecom_core.model.encoder import ForegroundEncoder
from carecom_core.model.painter import Painter
from carecom_core.model.recipe import Recipe
from carecom_core.model.scene import scene_channels
from carecom_core.model.schedule import BETAS
from carecom_core.model.tokens import Tokens
from ftopnet_core.support.hardware import best_device, compute_dtype

BOX = Box(470, 170, 770, 700)


def now():
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


@torch.no_grad()
def stock(base, dtype, steps):
    """Seconds for a picture and for a step, once loaded, with nothing of ours in the loop."""
    device = best_device()
    unet, encoder = (
        load_unet(base, dtype).to(device),
        ForegroundEncoder.load(base, dtype).to(device),
    )
    vae = Autoencoder.load(base, torch.float32).to(device)
    scheduler = DDIMScheduler(**BETAS, clip_sample=False, set_alpha_to_one=False, steps_offset=1)
    scheduler.set_timesteps(steps)
    views, started = read_product(BOTTLE).views, now()
    features = encoder.encode([prepare_reference(view, 224) for view in views])
    context = encoder.proj_out(features.flatten(0, 1)[None].to(dtype))
    context = torch.cat([encoder.learnable_vector.expand_as(context), context])
    scene = scene_channels(torch.rand(1, 3, 512, 512), torch.zeros(1, 1, 512, 512), vae.encode)
    latent, marks = torch.randn(1, 4, 64, 64, device=device), [now()]
    for timestep in scheduler.timesteps:
        inputs = torch.cat([latent, scene], dim=1).repeat(2, 1, 1, 1).to(dtype)
        without, with_ = unet(inputs, timestep, context).sample.float().chunk(2)
        latent = scheduler.step(without + 5 * (with_ - without), timestep, latent).prev_sample
        marks.append(now())
    vae.decode(latent)
    return now() - started, statistics.median(np.diff(marks))


def ours(base, adapter, recipe):
    marks = []
    painter = Painter(base, recipe, lambda *_: marks.append(now()))
    renderer, product, plate = painter.renderer(adapter), read_product(BOTTLE), read_picture(TABLE)
    if torch.cuda.is_available():
        compose(product, plate, BOX, renderer)  # Kernels are chosen on first use.
        marks.clear()
    seconds = timed(lambda: compose(product, plate, BOX, renderer))
    if torch.cuda.is_available():
        tokens = Tokens.of(torch.randn(8, 5, 257, 1024, device="cuda"))
        batch = torch.rand(8, 3, 512, 512), torch.zeros(8, 1, 512, 512), tokens, list(range(8))
        fastest = min(timed(lambda: painter.pipeline.draw(*batch)) for _ in range(2))
        print(f"batch of 8: {8 / fastest:.1f} pictures a second")
    return seconds, statistics.median(np.diff(marks))


def as_nodes(checkpoint, adapter, folder):
    from support.host import running_host

    with running_host(folder) as host:
        (folder / "models/carecom_adapters").mkdir()
        (folder / "models/carecom_adapters/on.safetensors").symlink_to(adapter)
        (folder / "models/checkpoints" / checkpoint.name).symlink_to(checkpoint.resolve())
        graph = host.graph()
        model = graph.CareComLoadModel(checkpoint=checkpoint.name)
        product = graph.CareComLoadProducts(path="@samples/products/bottle")
        drawn = graph.CareComSampler(
            model=graph.CareComCalibrate(model=model, adapter="on.safetensors"),
            vae=model.out(1),
            references=graph.CareComEncodeReferences(encoder=model.out(2), product=product),
            background=graph.CareComLoadPictures(path="@samples/backgrounds/table.jpg"),
            box=graph.box(*BOX.corners),
        )
        graph.CareComSavePicture(image=drawn)
        return timed(graph.run), peak_memory(host.process.pid)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", type=Path, required=True)
    parser.add_argument(
        "--parts", nargs="+", choices=("library", "interfaces"), default=("library", "interfaces")
    )
    args = parser.parse_args()
    base = Checkpoint.open(args.checkpoint)
    adapter = Adapter(
        Calibrators(base.architecture), {}, {}
    )  # Calibration is on in every run of ours.
    for module in (adapter.calibrators.grfc, adapter.calibrators.lrfc):
        torch.nn.init.normal_(module.value.weight, std=1e-3)

    if "library" in args.parts:
        reduced = compute_dtype(best_device())
        picture, step = ours(base, adapter, Recipe())
        gc.collect()
        equal_step = stock(base, reduced, 20 if torch.cuda.is_available() else 3)[1]
        stock_picture, stock_step = stock(base, torch.float32, 50)
        print(
            f"picture: {picture:.1f} s; "
            f"authors' recipe {stock_picture:.1f} s; {stock_picture / picture:.2f}x"
        )
        print(f"step: {step:.3f} s; stock in fp32 {stock_step:.3f} s; {stock_step / step:.2f}x")
        print(f"step: stock in {reduced} {equal_step:.3f} s; {equal_step / step:.2f}x", flush=True)
    if "interfaces" in args.parts:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            adapter.save(folder / "on.safetensors", base)
            inputs = (
                "--product",
                BOTTLE,
                "--background",
                TABLE,
                "--box",
                BOX,
                "--out",
                folder / "out.png",
            )
            model = (
                "--renderer",
                "carecom",
                "--checkpoint",
                args.checkpoint,
                "--adapter",
                folder / "on.safetensors",
            )
            command, memory = carecom("compose", *inputs, *model)
            print(f"command, with loading: {command:.1f} s, {memory:.1f} GB", flush=True)
            nodes, memory = as_nodes(args.checkpoint, folder / "on.safetensors", folder / "host")
            print(
                f"nodes on the CPU, with loading: {nodes:.1f} s, {memory:.1f} GB; "
                f"{nodes / command:.2f} of the command"
            )


if __name__ == "__main__":
    main()
