"""Readings of plates and views, kept by their content so that a repeat loads no model."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from carecom_core.imaging.pixels import Array
from carecom_core.support.files import digest_of
from carecom_core.support.stash import Arrays, stash, stash_folder, stashed
from ftopnet_core.methods import Method
from ftopnet_core.models import DINOV2, SHIPPED

VERSION = 1
"""Of the way in which things are read. Raising it makes everything be read again."""


@dataclass(frozen=True)
class Shelf:
    """For one set of models."""

    method: Method
    weights: Path | None = None
    dinov2: Path | None = None

    @property
    def needs_download(self) -> bool:
        return not DINOV2.is_at_hand(self.dinov2)

    def kept(self, pixels: Array, read: Callable[[], Arrays]) -> Arrays:
        """What `read` gives for these pixels."""
        digest = hashlib.sha256(repr((self._models, pixels.shape)).encode() + pixels.tobytes())
        path = stash_folder("readings") / f"{digest.hexdigest()}.npz"
        if (arrays := stashed(path)) is None:
            stash(path, arrays := read())
        return arrays

    @cached_property
    def _models(self) -> object:
        """A folder of weights borrows the shipped ones that it lacks, so both count."""
        folders = filter(None, [SHIPPED, self.weights])
        files = [path for folder in folders for path in sorted(folder.glob("*.safetensors"))]
        return VERSION, self.method, [digest_of(path) for path in files]
