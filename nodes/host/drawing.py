"""The artist's nodes, from Edit Source to Catalogue Run's `drawn`, as the `edit` renderer's model."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from comfy_execution.graph_utils import is_link

from carecom_core.imaging.pixels import Array
from carecom_core.renderers.contract import Identity
from carecom_core.renderers.edit.brief import Brief
from carecom_core.renderers.edit.renderer import EditModel
from carecom_core.support.errors import JobError, UserError

from ..convert import source_outputs, to_pictures
from .calling import Call, Outputs, is_asynchronous, is_lazy, require_fitting_host
from .graph import digest_of_link, upstream_of

SOURCE = "CareComEditSource"
STITCH = "CareComStitch"
FIXED = "fixed_"
"""Begins the names under which the host hands us what is the same for every picture."""

Link = list[Any]


class Drawing:
    """The nodes that lead to `result`. Those that depend on the source run for each picture."""

    def __init__(self, prompt: dict[str, Any], result: Link | None) -> None:
        if not result:
            raise UserError(
                "the edit renderer needs Catalogue Run's drawn input: connect what your model "
                "draws from Edit Source"
            )
        require_fitting_host()
        # The job takes the place of whatever feeds a source.
        unfed = {key: node | {"inputs": {}} for key, node in prompt.items() if _is_source(node)}
        self.nodes, self.result = upstream_of(prompt | unfed, [result[0]]), result
        sources = [key for key, node in self.nodes.items() if _is_source(node)]
        if len(sources) != 1:
            raise UserError(
                f"drawn must come from one Edit Source, and it comes from {len(sources)}"
            )
        self.source = sources[0]
        inputs = prompt[self.source]["inputs"]
        self.widgets = {name: value for name, value in inputs.items() if not is_link(value)}
        if "resolution" not in self.widgets:
            raise UserError("for a catalogue, type Edit Source's resolution, and do not connect it")
        for key in self.varying - {self.source}:
            self._require_runnable(key)

    @cached_property
    def varying(self) -> set[str]:
        """The source, and all that depends on it."""
        return {key for key in self.nodes if self.source in upstream_of(self.nodes, [key])}

    @cached_property
    def fixed(self) -> dict[str, Link]:
        """The links from what never varies and is always needed, which the host runs and caches."""
        reached, waiting = set(), [self.result[0]]
        while waiting:
            if (key := waiting.pop()) not in reached:
                reached.add(key)
                waiting += [source for source, _ in self.eager_links(key)]
        ours = self.nodes.keys() - (reached - self.varying)
        inputs = (value for key in sorted(ours) for value in self.nodes[key]["inputs"].values())
        links = dict.fromkeys(tuple(v) for v in inputs if is_link(v) and v[0] not in ours)
        return {f"{FIXED}{number}": list(link) for number, link in enumerate(links)}

    def eager_links(self, key: str) -> Iterator[Link]:
        node = self.nodes[key]
        return (v for name, v in node["inputs"].items() if is_link(v) and not is_lazy(node, name))

    def title(self, key: str) -> str:
        node = self.nodes[key]
        return f"{node.get('_meta', {}).get('title', node['class_type'])} (node {key})"

    def _require_runnable(self, key: str) -> None:
        if self.nodes[key]["class_type"] == STITCH:
            raise UserError(
                "Catalogue Run stitches by itself: connect drawn to what goes into Stitch Window"
            )
        if is_asynchronous(self.nodes[key]):
            raise UserError(f"{self.title(key)} cannot run in a catalogue: it is asynchronous")


class GraphModel(EditModel):
    def __init__(self, drawing: Drawing, given: dict[str, Any]) -> None:
        """`given` holds the values of `drawing.fixed`."""
        self.drawing, self.given = drawing, given
        self._calls = {
            key: Call(drawing.nodes, key) for key in drawing.nodes if key != drawing.source
        }
        self._steady: dict[str, Outputs] = {}
        """Of nodes behind a lazy input that do not vary. Each runs once, if it is asked for."""

    @property
    def identity(self) -> Identity:
        return {"model": f"graph {digest_of_link(self.drawing.nodes, self.drawing.result)}"}

    def draw(self, brief: Brief) -> Array:
        made = {self.drawing.source: [[value] for value in source_outputs(brief)]}
        key, slot = self.drawing.result
        self._evaluate(self.drawing.result, made)
        pictures = [picture for batch in made[key][slot] for picture in to_pictures(batch)]
        if len(pictures) != 1:
            raise JobError(f"drawn must be one picture each time, and it is {len(pictures)}")
        return pictures[0].pixels

    def _evaluate(self, link: Link, made: dict[str, Outputs]) -> None:
        """Depth first. What varies goes into `made`, which is dropped after the picture."""
        if self._known(key := link[0], made):
            return
        for each in self.drawing.eager_links(key):
            self._evaluate(each, made)
        call, inputs = self._calls[key], self.drawing.nodes[key]["inputs"]
        try:
            while lacking := call.lacks(lambda source: self._known(source, made)):
                for name in lacking:
                    self._evaluate(inputs[name], made)
            outputs = call.run(lambda source: self._known(source, made))
        except NotImplementedError as error:
            raise JobError(
                f"{self.drawing.title(key)} cannot run in a catalogue: {error}"
            ) from error
        except UserError:
            raise
        except Exception as error:
            raise UserError(f"{self.drawing.title(key)}: {error}") from error
        (made if key in self.drawing.varying else self._steady)[key] = outputs

    def _known(self, key: str, made: dict[str, Outputs]) -> Outputs | None:
        return made.get(key) or self._steady.get(key) or self._from_the_host.get(key)

    @cached_property
    def _from_the_host(self) -> dict[str, Any]:
        """Outputs that were not asked for are None."""
        slots: dict[str, dict[int, Any]] = defaultdict(dict)
        for name, (key, slot) in self.drawing.fixed.items():
            slots[key][slot] = self.given[name]
        return {key: [some.get(n) for n in range(max(some) + 1)] for key, some in slots.items()}


def _is_source(node: dict[str, Any]) -> bool:
    return bool(node["class_type"] == SOURCE)
