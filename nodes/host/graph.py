"""What the running workflow says about the nodes that lead to an input."""

import hashlib
import json
from collections.abc import Callable
from functools import cache
from typing import Any

from comfy.cli_args import args as launch_flags
from comfy_execution.graph_utils import is_link

GENERATIVE = {
    "CareComSampler",
    "CareComStitch",
    "CareComBackgroundBack",
    "VAEDecode",
    "VAEDecodeTiled",
}
"""Nodes whose pictures a generative model has had a hand in."""


def upstream_digest(hidden: Any, name: str) -> str:
    """Of the nodes that lead to the input `name`, so that another LoRA makes pictures due again."""
    return _digests(hidden.prompt)(hidden.prompt[hidden.unique_id]["inputs"][name][0])


def digest_of_link(prompt: dict[str, Any], link: list[Any]) -> str:
    return f"{_digests(prompt)(link[0])[:16]}/{link[1]}"


def _digests(prompt: dict[str, Any]) -> Callable[[str], str]:
    """A node's digest depends on its class and inputs, and not on its number or title."""

    @cache
    def digest(node_id: str) -> str:
        node = prompt[node_id]
        inputs = {k: [digest(v[0]), v[1]] if is_link(v) else v for k, v in node["inputs"].items()}
        described = json.dumps([node["class_type"], inputs], sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()

    return digest


def is_generated(hidden: Any) -> bool:
    """Whether a generative node leads to this one. An IMAGE cannot say so itself."""
    nodes = upstream_of(hidden.prompt, [hidden.unique_id]).values()
    return any(node["class_type"] in GENERATIVE for node in nodes)


def upstream_of(prompt: dict[str, Any], node_ids: list[str]) -> dict[str, Any]:
    """These nodes, and all that lead to them."""
    found, waiting = {}, list(node_ids)
    while waiting:
        if (node_id := waiting.pop()) in prompt and node_id not in found:
            found[node_id] = node = prompt[node_id]
            waiting += [value[0] for value in node["inputs"].values() if is_link(value)]
    return found


def workflow_texts(hidden: Any) -> dict[str, str]:
    """What Save Image embeds, unless the host was started with --disable-metadata."""
    parts = {"prompt": hidden.prompt} | (hidden.extra_pnginfo or {})
    return {} if launch_flags.disable_metadata else {k: json.dumps(v) for k, v in parts.items()}
