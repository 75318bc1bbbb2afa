"""What the running workflow says about the nodes that lead to an input."""

import hashlib
import json
from functools import cache
from typing import Any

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

    @cache
    def digest(node_id: str) -> str:
        node = hidden.prompt[node_id]
        inputs = {k: [digest(v[0]), v[1]] if is_link(v) else v for k, v in node["inputs"].items()}
        described = json.dumps([node["class_type"], inputs], sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()

    return digest(hidden.prompt[hidden.unique_id]["inputs"][name][0])


def is_generated(hidden: Any) -> bool:
    """Whether a generative node leads to this one. An IMAGE cannot say so itself."""
    seen, waiting = set[str](), [hidden.unique_id]
    while waiting:
        node = hidden.prompt.get(waiting.pop(), {})
        if node.get("class_type") in GENERATIVE:
            return True
        sources = {value[0] for value in node.get("inputs", {}).values() if is_link(value)}
        waiting += sources - seen
        seen |= sources
    return False
