"""Model work with inputs that no node declares: for our pages, and for a catalogue's own graph."""

import asyncio
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import execution
from comfy_api.latest import io
from comfy_execution.graph_utils import GraphBuilder
from comfy_execution.utils import CurrentNodeContext, get_executing_context
from server import PromptServer

from carecom_core.support.errors import UserError

from .. import sockets
from .drawing import FIXED

NODE_ID, POLL = "CareComErrand", 0.03
Work = Callable[[dict[str, Any], Any], Any]
"""From the linked inputs, and the node's hidden ones."""


@dataclass
class Ticket:
    work: Work
    is_for_a_page: bool = True
    """Otherwise a node has expanded into the errand, whose work returns that node's output."""
    is_done: bool = False
    result: Any = None
    error: Exception | None = None


_TICKETS: dict[str, Ticket] = {}


class Errand(io.ComfyNode):
    """A workflow can do nothing with it: only this file knows a ticket."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            NODE_ID,
            "CareCom Errand",
            "CareCom",
            description="Does the model work of the editor, the review page and edit catalogues.",
            inputs=[io.String.Input("ticket"), *sockets.model_inputs()],
            outputs=[io.String.Output("report")],
            is_input_list=True,
            accept_all_inputs=True,
            hidden=[io.Hidden.prompt, io.Hidden.unique_id],
            is_output_node=True,
            is_dev_only=True,
        )

    @classmethod
    def execute(cls, ticket: list[str], **lists: list[Any]) -> io.NodeOutput:
        if (errand := _TICKETS.pop(ticket[0], None)) is None:
            raise UserError("this node is queued by CareCom's pages; remove it from the workflow")
        linked = {name: each if name.startswith(FIXED) else each[0] for name, each in lists.items()}
        if not errand.is_for_a_page:
            return errand.work(linked, cls.hidden)
        try:
            errand.result = errand.work(linked, cls.hidden)
        except Exception as error:  # The page that asked is told, and not the open graph.
            errand.error = error
        errand.is_done = True
        return io.NodeOutput("")


def expansion(work: Work, links: dict[str, Any]) -> io.NodeOutput:
    """For a node to return: the host evaluates `links`, and then `work` gives the node's output."""
    node, name, graph = get_executing_context(), str(uuid.uuid4()), GraphBuilder()

    def as_the_node(linked: dict[str, Any], hidden: Any) -> Any:
        with CurrentNodeContext(node.prompt_id, node.node_id):  # Its progress shows there.
            return work(linked, hidden)

    _TICKETS[name] = Ticket(as_the_node, is_for_a_page=False)
    errand = graph.node(NODE_ID, ticket=name, **links)
    return io.NodeOutput(errand.out(0), expand=graph.finalize())


async def run(work: Work, upstream: dict[str, Any], links: dict[str, Any]) -> Any:
    """Next in the queue. `links` lead from the nodes in `upstream`."""
    queue, name = PromptServer.instance.prompt_queue, str(uuid.uuid4())
    prompt = upstream | {NODE_ID: {"class_type": NODE_ID, "inputs": links | {"ticket": name}}}
    is_valid, error, outputs, _ = await execution.validate_prompt(name, prompt, [NODE_ID])
    if not is_valid:
        raise UserError(f"the catalogue's models cannot be loaded: {error['details']}")
    _TICKETS[name] = ticket = Ticket(work)
    now = int(time.time() * 1000)
    queue.put((-1 / now, name, prompt, {"create_time": now}, outputs, {}))
    while any(item[1] == name for part in queue.get_current_queue_volatile() for item in part):
        await asyncio.sleep(POLL)
    _TICKETS.pop(name, None)
    if not ticket.is_done:
        raise UserError("it was cancelled in ComfyUI, or a node before it failed")
    queue.delete_history_item(name)
    if ticket.error:
        raise ticket.error
    return ticket.result
