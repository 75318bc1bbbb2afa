"""Models from Hugging Face, or from a folder."""

from ftopnet_core.support.download import cached, fetch
from ftopnet_core.support.hub import HubModel, MissingModel

__all__ = ["HubModel", "MissingModel", "cached", "fetch"]
