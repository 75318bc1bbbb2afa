"""Small models from Hugging Face, or from a folder."""

from ftopnet_core.support.hub import HubModel, MissingModel

__all__ = ["HubModel", "MissingModel"]
