"""Running one node as the host would. Everything private to the host that we use is here."""

import inspect
from collections.abc import Callable, Coroutine
from types import SimpleNamespace
from typing import Any

import execution
from comfy_execution.graph import DynamicPrompt, ExecutionBlocker
from comfy_execution.utils import get_executing_context

import nodes as host
from carecom_core.support.errors import UserError

Outputs = list[list[Any]]
"""For each of a node's outputs, its values."""

SIGNATURES = {
    "get_input_data": ("inputs", "class_def", "unique_id", "execution_list", "dynprompt"),
    "get_output_data": ("prompt_id", "unique_id", "obj", "input_data_all", "v3_data"),
    "_async_map_node_over_list": (
        "prompt_id",
        "unique_id",
        "obj",
        "input_data_all",
        "func",
        "v3_data",
    ),
}
"""The parameters that we pass, as ComfyUI 0.30 names them."""


def require_fitting_host() -> None:
    for name, wanted in SIGNATURES.items():
        function = getattr(execution, name, None)
        if not (function and set(wanted) <= set(inspect.signature(function).parameters)):
            raise UserError(
                f"this ComfyUI has changed execution.{name}, so Catalogue Run cannot run your nodes; "
                "update CareCom. Single pictures, and `carecom batch`, do not need it"
            )


def class_of(node: dict[str, Any]) -> Any:
    return host.NODE_CLASS_MAPPINGS[node["class_type"]]  # type: ignore[attr-defined]


def is_lazy(node: dict[str, Any], name: str) -> bool:
    kind = class_of(node)
    return bool((execution.get_input_info(kind, name, kind.INPUT_TYPES())[2] or {}).get("lazy"))


def is_asynchronous(node: dict[str, Any]) -> bool:
    kind = class_of(node)
    return inspect.iscoroutinefunction(getattr(kind, kind.FUNCTION))


class Call:
    """One node, which keeps its state from picture to picture as it does from run to run."""

    def __init__(self, prompt: dict[str, Any], node_id: str) -> None:
        self.prompt, self.node_id, self.node = DynamicPrompt(prompt), node_id, prompt[node_id]
        self.instance = class_of(self.node)()

    def lacks(self, known: Callable[[str], Outputs | None]) -> list[str]:
        """The lazy inputs that it asks for, given the outputs that are `known` so far."""
        inputs, missing, extra = self._inputs(known)
        if not (missing and hasattr(self.instance, "check_lazy_status")):
            return []
        extra = extra | {"create_dynamic_tuple": True}
        answers = self._now(
            execution._async_map_node_over_list, inputs, extra, func="check_lazy_status"
        )
        return [
            name for each in answers if isinstance(each, list) for name in each if name in missing
        ]

    def run(self, known: Callable[[str], Outputs | None]) -> Outputs:
        inputs, _, extra = self._inputs(known)
        outputs, _, expands, _ = self._now(execution.get_output_data, inputs, extra)
        if expands:
            raise NotImplementedError("it expands into other nodes, as loops do")
        if any(isinstance(value, ExecutionBlocker) for each in outputs for value in each):
            raise NotImplementedError("it blocks the nodes after it")
        return outputs

    def _inputs(self, known: Callable[[str], Outputs | None]) -> Any:
        cache = SimpleNamespace(get_cache=lambda source, _: SimpleNamespace(outputs=known(source)))
        return execution.get_input_data(
            inputs=self.node["inputs"],
            class_def=type(self.instance),
            unique_id=self.node_id,
            execution_list=cache,
            dynprompt=self.prompt,
        )

    def _now(
        self,
        function: Callable[..., Coroutine[Any, Any, Any]],
        inputs: Any,
        extra: Any,
        **more: Any,
    ) -> Any:
        """For an ordinary node, the host's coroutines never wait."""
        coroutine = function(
            prompt_id=get_executing_context().prompt_id,
            unique_id=self.node_id,
            obj=self.instance,
            input_data_all=inputs,
            v3_data=extra,
            **more,
        )
        try:
            coroutine.send(None)
        except StopIteration as end:
            return end.value
        coroutine.close()
        raise NotImplementedError("it is asynchronous")
