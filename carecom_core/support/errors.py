"""The one exception that users are meant to read."""

from ftopnet_core.support.errors import UserError, about

__all__ = ["UserError", "about"]
