"""Timing, memory and inputs, for the speed benchmarks."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from carecom_core.api import Picture, read_picture, write_picture
from carecom_core.imaging.pixels import LANCZOS, resize, to_depth

ROOT = Path(__file__).resolve().parents[1]
BOTTLE, TABLE = ROOT / "samples/products/bottle", ROOT / "samples/backgrounds/table.jpg"
sys.path.append(str(ROOT / "tests"))  # For support.host, which starts a real ComfyUI.


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def in_a_process(*arguments):
    """Seconds and peak resident gigabytes of `python ARGUMENTS`. Linux only."""
    started, peak = time.perf_counter(), 0
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            peak = max(peak, peak_memory(process.pid))
            time.sleep(0.005)
    if process.returncode:
        sys.exit(f"failed: {arguments}")
    return time.perf_counter() - started, peak


def peak_memory(pid=None):
    lines = Path(f"/proc/{pid or os.getpid()}/status").read_text().splitlines()
    return next(
        (int(line.split()[1]) * 1024 / 1e9 for line in lines if line.startswith("VmHWM")), 0
    )


def carecom(*arguments):
    return in_a_process("-m", "carecom_core", *arguments)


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
