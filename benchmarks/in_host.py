"""Importing ComfyUI and the pack into this process, as the host itself would."""

import asyncio
import importlib
import os
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import torch

ROOT = Path(__file__).resolve().parents[1]


def host_folder():
    folder = Path(os.environ.get("COMFYUI_DIR", ROOT / ".host/ComfyUI")).resolve()
    if not (folder / "main.py").is_file():
        sys.exit(f"no ComfyUI in {folder}: run `make test` once, or set COMFYUI_DIR")
    return folder


def start_host():
    sys.path.insert(0, str(host_folder()))
    importlib.import_module("comfy.cli_args").args.cpu = not torch.cuda.is_available()
    importlib.import_module("utils.install_util")  # Before the host puts comfy/utils.py first.
    for name in ("server", "comfy_api.latest"):
        importlib.import_module(name)
    importlib.import_module("comfy.utils").set_progress_bar_enabled(False)


def load_pack():
    """A function that imports a module of `nodes/` by its dotted name."""
    spec = spec_from_file_location("carecom_pack", ROOT / "__init__.py")
    sys.modules[spec.name] = pack = module_from_spec(spec)
    spec.loader.exec_module(pack)
    asyncio.run(asyncio.run(pack.comfy_entrypoint()).on_load())
    return lambda name: importlib.import_module(f"carecom_pack.nodes.{name}")
