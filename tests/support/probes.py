"""Nodes for the test host that count their runs, keep exact values, or cannot run in a catalogue."""

from collections import Counter
from pathlib import Path

import folder_paths
import numpy as np
from comfy_execution.graph_utils import GraphBuilder

RUNS = Counter()


class Counted:
    """Passes a picture on, and writes how often a node of this name has run to NAME.count."""

    RETURN_TYPES, FUNCTION = ("IMAGE",), "run"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"image": ("IMAGE",), "name": ("STRING",)}}

    def run(self, image, name):
        RUNS[name] += 1
        Path(folder_paths.get_output_directory(), f"{name}.count").write_text(str(RUNS[name]))
        return (image,)


class SaveFloats(Counted):
    OUTPUT_NODE = True

    def run(self, image, name):
        np.save(Path(folder_paths.get_output_directory(), name), image.numpy())
        return (image,)


class Asynchronous(Counted):
    async def run(self, image, name):
        return (image,)


class Expanding(Counted):
    def run(self, image, name):
        graph = GraphBuilder()
        inverted = graph.node("ImageInvert", image=image).out(0)
        return {"result": (inverted,), "expand": graph.finalize()}


NODE_CLASS_MAPPINGS = {
    each.__name__: each for each in (Counted, SaveFloats, Asynchronous, Expanding)
}
