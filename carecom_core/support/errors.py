"""The errors that a user can act on."""

from ftopnet_core.support.errors import UserError, about

__all__ = ["JobError", "UserError", "about"]


class JobError(UserError):
    """It would happen to every picture, so a job stops at the first."""
