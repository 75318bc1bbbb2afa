"""Timing, memory and inputs, for the speed benchmarks."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from carecom_core.api import Picture, read_picture, write_picture
from carecom_core.imaging.pixels import LANCZOS, resize, to_depth

ROOT = Path(__file__).resolve().parents[1]
BOTTLE, TABLE = ROOT / "samples/products/bottle", ROOT / "samples/backgrounds/table.jpg"
sys.path.append(str(ROOT / "tests"))

from support.careless_model import jumbled as jumbled  # noqa: E402
from support.commands import words  # noqa: E402
from support.host import running_host as running_host  # noqa: E402


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def peak_memory(pid=None):
    """In gigabytes. Linux only."""
    lines = Path(f"/proc/{pid or os.getpid()}/status").read_text().splitlines()
    return next(
        (int(line.split()[1]) * 1024 / 1e9 for line in lines if line.startswith("VmHWM")), 0
    )


def carecom(*arguments, **options):
    """Seconds and peak resident gigabytes of the command. Keywords become options."""
    started, peak = time.perf_counter(), 0
    line = [sys.executable, "-m", "carecom_core", *words(*arguments, **options)]
    with tempfile.TemporaryFile("w+") as log:
        with subprocess.Popen(line, stdout=log, stderr=log) as process:
            while process.poll() is None:
                peak = max(peak, peak_memory(process.pid))
                time.sleep(0.005)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read()[-2000:])
    return time.perf_counter() - started, peak


def enlarged(source, size, out=None, seed=0):
    """A picture at `size`, with a camera's grain so that it does not compress like a blur."""
    pixels = resize(read_picture(source).channels(), size, LANCZOS)
    pixels[..., :3] += (
        np.random.default_rng(seed).standard_normal((*size[::-1], 1), np.float32) / 200
    )
    pixels = to_depth(pixels, np.uint8)
    picture = Picture(pixels[..., :3], pixels[..., 3] if pixels.shape[2] > 3 else None)
    if out:
        write_picture(out, picture)
    return picture


def make_inputs(folder, products, backgrounds, size, photos=None):
    """A catalogue's two folders, by their options' names. `photos` holds JPEGs to enlarge."""
    sources = sorted(photos.rglob("*.jpg")) if photos else [TABLE]
    for n in range(backgrounds):
        enlarged(sources[n * len(sources) // backgrounds], size, folder / f"backgrounds/{n}.jpg", n)
    height = size[1] * 3 // 4
    for n in range(products):
        enlarged(BOTTLE / f"{n % 5}.png", (height // 2, height), folder / f"products/{n}.png", n)
    return {name: folder / name for name in ("products", "backgrounds")}
