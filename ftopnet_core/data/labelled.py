"""Pictures with surfaces and scales to learn from, and the files that hold them."""

from __future__ import annotations

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ftopnet_core.support.errors import UserError
from ftopnet_core.support.files import write_atomically

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Labelled:
    pixels: NDArray[np.uint8]
    surfaces: NDArray[np.uint8]
    """(H, W) of `Surface`, or `UNKNOWN`."""
    spans: NDArray[Any]
    """(H, W): the metres that the picture's height spans at each point's depth, or NaN."""
    pitch: float
    """Degrees downwards, or NaN."""

    def save(self, path: Path) -> None:
        jpeg, file = io.BytesIO(), io.BytesIO()
        Image.fromarray(self.pixels).save(jpeg, "JPEG", quality=92)
        np.savez_compressed(
            file,
            format_version=FORMAT_VERSION,
            jpeg=np.frombuffer(jpeg.getvalue(), np.uint8),
            surfaces=self.surfaces,
            spans=self.spans.astype(np.float16),
            pitch=self.pitch,
        )
        write_atomically(path, file.getvalue())

    @classmethod
    def load(cls, path: Path) -> Labelled:
        with np.load(path) as stored:
            if stored["format_version"] > FORMAT_VERSION:
                raise UserError(f"{path}: is from a later release; update ComfyUI-CareCom")
            pixels = np.array(Image.open(io.BytesIO(stored["jpeg"].tobytes())))
            return cls(
                pixels,
                stored["surfaces"],
                stored["spans"].astype(np.float32),
                float(stored["pitch"]),
            )
