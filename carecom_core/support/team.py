"""The processes that share a job. This imports torch."""

from ftopnet_core.support.team import Team

__all__ = ["Team"]
