"""A 512 px picture from five views: the pack against the authors' recipe on stock diffusers."""

import argparse
import gc
import shutil
import statistics
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import torch
from diffusers import DDIMScheduler
from measure import BOTTLE, TABLE, carecom, make_inputs, peak_memory, running_host, timed

from carecom_core.api import Box, Product, compose, read_picture, read_product
from carecom_core.renderers.carecom.diffusers_backend import DiffusersBackend
from carecom_core.renderers.carecom.model.adapter import Adapter
from carecom_core.renderers.carecom.model.autoencoder import Autoencoder
from carecom_core.renderers.carecom.model.calibrated_unet import load_unet
from carecom_core.renderers.carecom.model.calibration import Calibrators
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
from carecom_core.renderers.carecom.model.conditioning import scene_channels
from carecom_core.renderers.carecom.model.encoder import ForegroundEncoder
from carecom_core.renderers.carecom.model.schedule import BETAS
from carecom_core.renderers.carecom.recipe import Recipe
from carecom_core.renderers.carecom.renderer import CareCom
from ftopnet_core.support.hardware import best_device, compute_dtype

BOX = Box(470, 170, 770, 700)
PRODUCTS, BACKGROUNDS = 8, 12
ON_A_CARD = torch.cuda.is_available()
RUNS = 3 if ON_A_CARD else 1
"""The last one counts. A card chooses its kernels in the first."""


def now():
    if ON_A_CARD:
        torch.cuda.synchronize()
    return time.perf_counter()


@torch.no_grad()
def stock(base, dtype, steps):
    """Seconds for a 512 px window and for a step, once loaded, with nothing of ours in the loop."""
    device = best_device()
    unet, encoder = (
        load_unet(base, dtype).to(device),
        ForegroundEncoder.load(base, dtype).to(device),
    )
    vae = Autoencoder.load(base, dtype).to(device)
    scheduler = DDIMScheduler(**BETAS, clip_sample=False, set_alpha_to_one=False, steps_offset=1)
    scheduler.set_timesteps(steps)
    views = read_product(BOTTLE).views
    for _ in range(RUNS):
        started = now()
        features = encoder.encode(encoder.prepare(views))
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


def ours(base, adapter):
    """As `stock`, and then the seconds for a picture with its window, stitching and finishing."""
    marks, drawing, product, plate = [], [], read_product(BOTTLE), read_picture(TABLE)

    class Timed(CareCom):
        def draw(self, canvases):
            started, drawn = now(), super().draw(canvases)
            drawing.append(now() - started)
            return drawn

    renderer = Timed(DiffusersBackend(base, adapter, progress=lambda *_: marks.append(now())))
    renderer.load()

    for _ in range(RUNS):
        marks.clear()
        fresh = Product(product.views)  # Its views are encoded again.
        whole = timed(partial(compose, fresh, plate, BOX, renderer))
    return drawing[-1], statistics.median(np.diff(marks)), whole


def library(base, adapter, folder):
    reduced = compute_dtype(best_device())
    window, step, picture = ours(base, adapter)
    gc.collect()
    equal_window, equal_step = stock(base, reduced, Recipe.steps if ON_A_CARD else 3)
    stock_window, stock_step = stock(base, torch.float32, 50)
    compare("finished picture, against the authors' recipe", picture, stock_window)
    compare("step, against fp32", step, stock_step)
    compare(f"step, both in {reduced}", step, equal_step)
    if ON_A_CARD:
        compare("window, at equal steps and precision", window, equal_window)


def compare(what, own, other):
    print(f"{what}: {own:.4g} s, stock {other:.4g} s; {other / own:.2f}x", flush=True)


def interfaces(base, adapter, folder):
    inputs = {"product": BOTTLE, "background": TABLE, "box": BOX, "out": folder / "out.png"}
    command, memory = carecom("compose", **inputs, **model_options(base, adapter))
    print(f"command, with loading: {command:.1f} s, {memory:.1f} GB", flush=True)
    with host_with(base, adapter, folder / "host") as host:
        nodes, memory = timed(as_nodes(host, base, adapter).run), peak_memory(host.process.pid)
        print(f"nodes: {nodes:.1f} s, {memory:.1f} GB; {nodes / command:.2f} of the command")
        if ON_A_CARD:
            print(f"nodes, once loaded: {timed(as_nodes(host, base, adapter, seed=1).run):.2f} s")


@contextmanager
def host_with(base, adapter, folder):
    for kind, path in (("checkpoints", base.path.resolve()), ("carecom_adapters", adapter)):
        (folder / "models" / kind).mkdir(parents=True)
        (folder / "models" / kind / path.name).symlink_to(path)
    with running_host(folder) as host:
        yield host


def as_nodes(host, base, adapter, seed=0):
    graph = host.graph()
    model = graph.CareComLoadModel(checkpoint=base.path.name)
    product = graph.CareComLoadProducts(path="@samples/products/bottle")
    drawn = graph.CareComSampler(
        model=graph.CareComCalibrate(model=model, adapter=adapter.name),
        vae=model.out(1),
        references=graph.CareComEncodeReferences(encoder=model.out(2), product=product),
        background=graph.CareComLoadPictures(path="@samples/backgrounds/table.jpg"),
        box=graph.box(*BOX.corners),
        seed=seed,
    )
    graph.CareComSavePicture(image=drawn)
    return graph


def catalogue(base, adapter, folder):
    """With placement and finishing, by the command and by the node."""
    for size in ((1280, 720), (3840, 2160)):
        home = folder / str(size[0])
        for n in range(PRODUCTS):
            shutil.copytree(BOTTLE, home / f"input/products/{n}")
        inputs = make_inputs(home / "input", 0, BACKGROUNDS, size)
        whole, _ = carecom("batch", **inputs, out=home / "out", **model_options(base, adapter))
        report_rate(f"catalogue at {size}, command", home / "out", whole)
        with host_with(base, adapter, home) as host:
            graph = host.graph()
            model = graph.CareComLoadModel(checkpoint=base.path.name)
            adapted = graph.CareComLoadAdapter(model=model, adapter=adapter.name)
            graph.CareComCatalogue(
                renderer="carecom", model=adapted, vae=model.out(1), encoder=model.out(2)
            )
            report_rate(f"catalogue at {size}, node", host.output / "catalogue", timed(graph.run))


def report_rate(what, out, whole):
    """From the last file of the first batch to the last of all."""
    written = sorted(path.stat().st_mtime for path in out.glob("*/*.png"))[PRODUCTS - 1 :]
    rate = (len(written) - 1) / (written[-1] - written[0])
    print(f"{what}: {rate:.2f} pictures a second; {whole:.0f} s with loading", flush=True)


def model_options(base, adapter):
    return {"renderer": "carecom", "checkpoint": base.path, "adapter": adapter}


def main():
    parts = {part.__name__: part for part in (library, interfaces, catalogue)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", type=Path, required=True)
    usual = list(parts) if ON_A_CARD else ["library", "interfaces"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=usual)
    args = parser.parse_args()
    base = Checkpoint.open(args.checkpoint)
    calibrators = Calibrators(base.architecture)  # Calibration is on in every run of ours.
    for module in (calibrators.grfc, calibrators.lrfc):
        torch.nn.init.normal_(module.value.weight, std=1e-3)
    with tempfile.TemporaryDirectory() as folder:
        Adapter(calibrators, {}, {}).save(adapter := Path(folder, "on.safetensors"), base)
        for part in args.parts:
            parts[part](base, adapter, Path(folder))


if __name__ == "__main__":
    main()
