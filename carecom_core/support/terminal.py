"""Progress bars, options and the handling of mistakes."""

from ftopnet_core.support.terminal import (
    Bar,
    Parser,
    number_in,
    refuse_idle,
    run_command,
    whole_number,
)

__all__ = ["Bar", "Parser", "number_in", "refuse_idle", "run_command", "whole_number"]
