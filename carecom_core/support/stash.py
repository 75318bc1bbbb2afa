"""Arrays that a model worked out, kept on disk. A file that is damaged or unwritable is only a miss."""

import io
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from carecom_core.support.errors import UserError
from carecom_core.support.files import write_atomically

Arrays = Mapping[str, NDArray[Any]]


def stash_folder(name: str) -> Path:
    from huggingface_hub.constants import HF_ASSETS_CACHE

    return Path(HF_ASSETS_CACHE, "carecom", name)


def stashed(path: Path) -> Arrays | None:
    with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(path) as stored:
        return dict(stored)
    return None


def stash(path: Path, arrays: Arrays) -> None:
    content = io.BytesIO()
    np.savez_compressed(content, **arrays)  # type: ignore[arg-type]
    with suppress(UserError):
        write_atomically(path, content.getvalue())
