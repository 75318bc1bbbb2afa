"""Progress, cancelling and messages, in the host's own ways."""

import logging
from collections.abc import Mapping
from typing import Any

import comfy.model_management
import comfy.utils
from comfy_execution.utils import get_executing_context
from server import PromptServer

from carecom_core.support.files import legible
from carecom_core.support.terminal import Bar


class Progress:
    """The node's bar, with the time left written under it. Raises if the user has cancelled."""

    def __init__(self, title: str) -> None:
        self._host, self._terminal = comfy.utils.ProgressBar(1), Bar(title)

    def __call__(self, done: int, total: int, figures: Mapping[str, float] | None = None) -> None:
        if comfy.model_management.processing_interrupted():
            show(f"cancelled at {done} of {total}")
        comfy.model_management.throw_exception_if_processing_interrupted()
        self._host.update_absolute(done, total)
        self._terminal(done, total, figures)
        left = self._terminal.time_left()
        show(f"{done} of {total}" + (f"; {left} left" if left else ""))


def show(text: str) -> None:
    """Write on the running node."""
    if context := get_executing_context():
        PromptServer.instance.send_progress_text(legible(text), context.node_id)


def tell(text: str) -> dict[str, Any]:
    """For a node's `ui`, which the host keeps with its result. Our page script shows it."""
    show("")
    if text:
        logging.getLogger("CareCom").info("CareCom: %s", legible(text))
    return {"carecom_note": [legible(text)]}
