"""Living in somebody else's ComfyUI."""

import asyncio
import os
import runpy
import sys
import types

import pytest

from support.commands import run_python
from support.inputs import ROOT


def test_without_diffusers_it_patches_nothing_and_draws_the_same_batched_or_offloaded(host_folder):
    paths = [ROOT / "tests", ROOT / "benchmarks", *filter(None, [os.environ.get("PYTHONPATH")])]
    settings = {
        "PYTHONPATH": os.pathsep.join(map(str, paths)),
        "COMFYUI_DIR": str(host_folder),
        "CUDA_VISIBLE_DEVICES": "",
    }
    run_python("-m", "support.offloading", cwd=ROOT / "tests", env=os.environ | settings)


def test_an_old_host_is_told_the_version_needed(monkeypatch):
    monkeypatch.setitem(sys.modules, "comfyui_version", types.SimpleNamespace(__version__="0.3.64"))
    entrypoint = runpy.run_path(ROOT / "__init__.py")["comfy_entrypoint"]
    with pytest.raises(RuntimeError, match=r"needs ComfyUI 0\.30\.0 or later; this is 0\.3\.64"):
        asyncio.run(entrypoint())


def test_requirements_are_lower_bounds_without_opencv():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    assert all(
        ">=" in line and not {"<", "~", ","} & set(line) and "opencv" not in line for line in lines
    )


def test_the_five_nodes_have_their_names(host):
    assert {
        node["display_name"] for name, node in host.info.items() if name.startswith("CareCom")
    } >= {
        "Predict Placement",
        "Encode References (CLIP global/local)",
        "Calibrate Features",
        "Multi-Ref Composite Sampler",
        "Few-Shot Finetune",
    }
