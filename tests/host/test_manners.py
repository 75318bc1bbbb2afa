"""Living in somebody else's ComfyUI."""

import os
import runpy
import sys
import types

import pytest
from packaging.requirements import Requirement
from try_hosts import requirements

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
        entrypoint().send(None)


def test_requirements_move_none_of_the_hosts_packages():
    """tests/try_hosts.py is what shows these bounds to be true."""
    bounds = {each.name: each.specifier for each in map(Requirement, requirements())}
    assert all(any(bound.operator == ">=" for bound in each) for each in bounds.values())
    assert [name for name, each in bounds.items() if len(each) > 1] == ["diffusers"]
    assert "0.36" not in bounds["diffusers"] and "0.17.1" not in bounds["peft"]
    assert not [name for name in bounds if "opencv" in name]


def test_what_the_registry_requires_is_filled_in_or_in_the_manual():
    project, manual = ((ROOT / name).read_text() for name in ("pyproject.toml", "docs/hosts.md"))
    for field in ("name", "version", "Repository", "PublisherId"):
        assert f"\n{field} = " in project or f"`{field}`" in manual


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
