"""Progress bars, argument types and the handling of mistakes."""

from ftopnet_core.support.terminal import Bar, number_in, run_command, whole_number

__all__ = ["Bar", "number_in", "run_command", "whole_number"]
