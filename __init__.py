"""ComfyUI's way into the pack. pytest imports this file too, so it imports nothing heavy."""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

WEB_DIRECTORY = "./web"
OLDEST_HOST = "0.30.0"


async def comfy_entrypoint() -> Any:
    from comfyui_version import __version__ as host_version
    from packaging.version import Version

    if Version(host_version) < Version(OLDEST_HOST):
        raise RuntimeError(f"CareCom needs ComfyUI {OLDEST_HOST} or later; this is {host_version}")
    # The cores use absolute imports. Registering them by name leaves sys.path alone.
    for name in ("ftopnet_core", "carecom_core"):
        spec = PathFinder.find_spec(name, [str(Path(__file__).parent)])
        if name not in sys.modules and spec and spec.loader:
            sys.modules[name] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])

    from .nodes.extension import CareComExtension

    return CareComExtension()
