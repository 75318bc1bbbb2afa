"""Mattes, kept by their photos' content so that a repeat loads no model."""

import hashlib
import io
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from carecom_core.imaging.pixels import to_depth
from carecom_core.products.cutting.matting import is_mixed
from carecom_core.products.cutting.photo import Matte, Photo
from carecom_core.support.errors import UserError
from carecom_core.support.files import write_atomically

VERSION = 1
"""Of the method and the file. Raising it makes every photo be cut again."""


def default_folder() -> Path:
    from huggingface_hub.constants import HF_ASSETS_CACHE

    return Path(HF_ASSETS_CACHE, "carecom", "mattes")


class Entry:
    """One photo's place in the cache. A file that is damaged or cannot be written is only a miss."""

    def __init__(self, folder: Path, photo: Photo) -> None:
        self.pixels = photo.picture.pixels
        digest = hashlib.sha256(repr((VERSION, self.pixels.shape, photo.hint)).encode())
        for array in (self.pixels, *photo.companions):
            digest.update(to_depth(array, np.uint8).tobytes())
        self.path = folder / f"{digest.hexdigest()}.npz"

    def read(self) -> Matte | None:
        with (
            suppress(OSError, ValueError, KeyError, EOFError, BadZipFile),
            np.load(self.path) as stored,
        ):
            alpha, colours = stored["alpha"], self.pixels.copy()
            colours[is_mixed(alpha)] = to_depth(stored["mixed"], colours.dtype)
            return Matte(alpha, colours, tuple(stored["doubts"].tolist()))
        return None

    def write(self, matte: Matte) -> None:
        mixed = matte.colours[is_mixed(matte.alpha)]
        content = io.BytesIO()
        np.savez_compressed(
            content, alpha=matte.alpha, mixed=mixed, doubts=np.array(matte.doubts, str)
        )
        with suppress(UserError):
            write_atomically(self.path, content.getvalue())
