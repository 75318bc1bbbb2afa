"""Fetching the published ObjectStitch weights."""

from pathlib import Path

from carecom_core.support.errors import UserError
from carecom_core.support.hub import cached, fetch

REPOSITORY = "BCMIZB/Libcom_pretrained_models"
FILE = "ObjectStitch.pth"


def download(folder: Path | None = None) -> Path:
    """Into `folder`, or Hugging Face's cache."""
    return fetch(REPOSITORY, FILE, folder=folder)


def downloaded() -> Path:
    """The copy in Hugging Face's cache. This never uses the network."""
    if not (path := cached(REPOSITORY, FILE)):
        raise UserError("the model needs --checkpoint FILE, or `carecom download` first")
    return path
