"""Install the pack into fresh ComfyUI hosts as users do, and run its nodes and its command in each.

    .venv/bin/python tests/try_hosts.py WORK [HOST ...]

It needs a network, a finished `make test`, and about 15 GB in WORK. uv builds each host, because it
shares files between them. The pack's requirements go in with pip.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from PIL import Image
from pillow_heif import from_pillow
from psd_tools import PSDImage

from support.host import running_host
from support.inputs import ROOT, disc, noise_plate, save
from support.miniature import Scene

REQUIREMENTS = ROOT / "requirements.txt"
COMFYUI = "-r", ROOT / "tests/host-requirements.txt", "torch", "torchvision", "scipy", "pillow"
UNTOUCHED = "torch", "torchvision", "numpy", "transformers", "huggingface-hub"
SHOWN = *UNTOUCHED, "diffusers", "peft"


@dataclass(frozen=True)
class Setup:
    has: tuple[str, ...]
    """What the host holds before the pack comes."""
    by_line: bool = False
    """As ComfyUI's Manager installs: pip then knows nothing of the other lines."""


def requirements():
    lines = (line.partition("#")[0].strip() for line in REQUIREMENTS.read_text().splitlines())
    return list(filter(None, lines))


def lowest():
    pins = [line.partition(",")[0].replace(">=", "==") for line in requirements()]
    (torch,) = (pin for pin in pins if pin.startswith("torch=="))
    return *pins, torch.replace("torch", "torchaudio")


HOSTS = {
    "4-file": Setup(("transformers==4.57.*",)),
    "4-lines": Setup(("transformers==4.57.*",), by_line=True),
    "5-file": Setup(("transformers>=5",)),
    "5-lines": Setup(("transformers>=5",), by_line=True),
    "lowest": Setup(lowest()),
}


def call(*words, **settings):
    run = subprocess.run(list(map(str, words)), capture_output=True, text=True, **settings)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def versions(python):
    listed = json.loads(call(python, "-m", "pip", "list", "--format", "json"))
    return {each["name"].lower().replace("_", "-"): each["version"] for each in listed}


def install(folder, setup):
    python, uv = folder / "venv/bin/python", (sys.executable, "-m", "uv")
    os.environ.setdefault("UV_CACHE_DIR", str(folder.parent / "cache"))
    call(*uv, "venv", "--seed", "--python", sys.executable, folder / "venv")
    call(*uv, "pip", "install", "--python", python, *COMFYUI, *setup.has)
    before = versions(python)
    for words in [[line] for line in requirements()] if setup.by_line else [["-r", REQUIREMENTS]]:
        call(python, "-m", "pip", "install", "--no-compile", *words)
    after = versions(python)
    moved = {name: (before[name], after[name]) for name in UNTOUCHED if before[name] != after[name]}
    assert not moved, moved
    call(python, "-m", "pip", "check")
    # On a machine without a GPU, torch 2.6's triton stops ComfyUI itself from starting.
    call(python, "-m", "pip", "uninstall", "--yes", "triton")
    return python, after


def run_the_five_nodes(folder, python):
    """With a bare photo, so that the models for cutting out run too."""
    with running_host(folder / "host", python=python) as host:
        shutil.copytree(ROOT / "samples/miniature", host.input / "miniature")
        scene = Scene(host)
        graph, photo = scene.graph, disc((300, 300), hidden=(120, 170, 210)).convert("RGB")
        box = graph.CareComPredictPlacement(
            views=graph.image(photo), background=scene.place["background"]
        )
        tuned = graph.CareComFinetune(model=scene.model, product=scene.product, steps=2)
        drawn = graph.show(scene.sample(model=graph.CareComCalibrate(model=tuned), box=box))
        assert graph.run().image(drawn).std() > 0


def run_the_command(folder, python):
    """From a HEIC with a copyright to a TIFF and its layers, through diffusers."""
    exif = Image.Exif()
    exif[0x8298] = "Mine"
    save(disc(), folder / "products/disc.png")
    (folder / "backgrounds").mkdir()
    plate = from_pillow(Image.fromarray(noise_plate(200, 150).pixels))
    plate.save(folder / "backgrounds/plate.heic", exif=exif.tobytes())
    names = [f"--{name}={folder / name}" for name in ("products", "backgrounds", "out")]
    model = "--renderer=carecom", "--checkpoint=miniature", "--steps=2"
    files = "--format=tif", "--layers=psd"
    call(python, "-m", "carecom_core", "batch", *names, *model, *files, cwd=ROOT)
    with Image.open(folder / "out/disc/plate.tif") as made:
        assert made.getexif()[0x8298] == "Mine"
    shadow = PSDImage.open(folder / "out/_carecom/layers/disc/plate.psd")[1]
    assert shadow.topil().getextrema()[3][0] == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("work", type=Path)
    parser.add_argument("hosts", nargs="*", default=HOSTS, help=f"any of {', '.join(HOSTS)}")
    args = parser.parse_args()
    for name in args.hosts:
        folder = args.work.resolve() / name
        shutil.rmtree(folder, ignore_errors=True)
        os.environ["HF_ASSETS_CACHE"] = str(folder / "assets")
        python, installed = install(folder, HOSTS[name])
        run_the_five_nodes(folder, python)
        run_the_command(folder, python)
        print(f"{name}: works with", ", ".join(f"{n} {installed[n]}" for n in SHOWN), flush=True)


if __name__ == "__main__":
    main()
