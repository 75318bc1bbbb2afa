"""What a Catalogue node was given, kept so that its review page can remake pictures after a restart.

It is in the host's user folder. A workflow is private, and the output folder may go to a client.
"""

import json
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, Literal

import folder_paths
from comfy_execution.graph_utils import is_link
from pydantic import BaseModel

from carecom_core.finishing.look import Look
from carecom_core.jobs.job import Placing
from carecom_core.jobs.remaking import Tools
from carecom_core.renderers.carecom.renderer import CareCom
from carecom_core.renderers.carecom.training.settings import Settings
from carecom_core.renderers.contract import Identity, Renderer
from carecom_core.renderers.edit.renderer import Edit
from carecom_core.support.errors import UserError
from carecom_core.support.files import write_atomically
from carecom_core.support.ownership import name_key
from ftopnet_core.methods import Method

from . import folders
from .backend import HostBackend
from .drawing import FIXED, Drawing, GraphModel
from .graph import upstream_digest, upstream_of
from .memory import hosted_cutter, hosted_placement
from .progress import Progress
from .sampling import Sampler

MODEL_INPUTS = "model", "vae", "encoder"


class Remembered(BaseModel):
    format_version: Literal[1] = 1
    widgets: dict[str, Any] = {}
    links: dict[str, Any] = {}
    upstream: dict[str, Any] = {}


def remember(out: Path, given: dict[str, Any], hidden: Any) -> None:
    inputs = hidden.prompt.get(hidden.unique_id, {}).get("inputs", {})
    links = {name: inputs[name] for name in MODEL_INPUTS if is_link(inputs.get(name))}
    widgets = {name: value for name, value in given.items() if name not in MODEL_INPUTS}
    widgets = {name: value for name, value in widgets.items() if not name.startswith(FIXED)}
    ends = list(links.values())
    if given["renderer"] == "edit":
        links, ends = Drawing(hidden.prompt, given["drawn"]).fixed, [given["drawn"]]
    upstream = upstream_of(hidden.prompt, [link[0] for link in ends])
    kept = Remembered(widgets=widgets, links=links, upstream=upstream)
    write_atomically(_file(out), json.dumps(kept.model_dump()).encode())


def recall(out: Path | None) -> Remembered:
    """Nothing, for a job that no node here has run."""
    try:
        return Remembered.model_validate_json(_file(out).read_bytes()) if out else Remembered()
    except (OSError, ValueError):
        return Remembered()


def tools_for(given: dict[str, Any], hidden: Any) -> Tools:
    """`given` are a Catalogue node's inputs."""

    def placing(method: Method) -> Placing:
        weights = folders.readable(name) if (name := given.get("weights", "").strip()) else None
        return Placing(partial(hosted_placement, method, weights), method, weights)

    def generative(look: Look, _: Identity) -> Renderer:
        if given.get("renderer") == "edit":
            drawing = Drawing(hidden.prompt, given.get("drawn"))
            return Edit(
                look, model=GraphModel(drawing, given), resolution=drawing.widgets["resolution"]
            )
        if missing := [name for name in MODEL_INPUTS if given.get(name) is None]:
            raise UserError(
                f"the carecom renderer needs these inputs of Catalogue Run: {', '.join(missing)}"
            )
        model, vae, encoder = (given[name] for name in MODEL_INPUTS)
        sampler = Sampler(*(given[field.name] for field in fields(Sampler)))
        graph, steps = upstream_digest(hidden, "model"), given["finetune_steps"]
        backend = HostBackend(model, vae, encoder.encode_product, sampler, graph)
        return CareCom(backend, Settings(steps) if steps else None, look=look)

    return Tools(hosted_cutter(), placing, generative, folders.readable, Progress("pictures"))


def _file(out: Path) -> Path:
    return Path(folder_paths.get_system_user_directory("carecom"), f"{name_key(str(out))}.json")
