"""Mattes, kept by their photos' content so that a repeat loads no model."""

import hashlib
from pathlib import Path

import numpy as np

from carecom_core.imaging.pixels import to_depth
from carecom_core.products.cutting.matting import is_mixed
from carecom_core.products.cutting.photo import Matte, Photo
from carecom_core.support.stash import stash, stash_folder, stashed

VERSION = 1
"""Of the method and the file. Raising it makes every photo be cut again."""


def default_folder() -> Path:
    return stash_folder("mattes")


class Entry:
    """One photo's place in the cache."""

    def __init__(self, folder: Path, photo: Photo) -> None:
        self.pixels = photo.picture.pixels
        digest = hashlib.sha256(repr((VERSION, self.pixels.shape, photo.hint)).encode())
        for array in (self.pixels, *photo.companions):
            digest.update(to_depth(array, np.uint8).tobytes())
        self.path = folder / f"{digest.hexdigest()}.npz"

    def read(self) -> Matte | None:
        if not (stored := stashed(self.path)):
            return None
        alpha, colours = stored["alpha"], self.pixels.copy()
        colours[is_mixed(alpha)] = to_depth(stored["mixed"], colours.dtype)
        return Matte(alpha, colours, tuple(stored["doubts"].tolist()))

    def write(self, matte: Matte) -> None:
        mixed, doubts = matte.colours[is_mixed(matte.alpha)], np.array(matte.doubts, str)
        stash(self.path, {"alpha": matte.alpha, "mixed": mixed, "doubts": doubts})
