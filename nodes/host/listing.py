"""What the loaders offer, and their previews."""

from collections import deque
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path, PurePosixPath

from carecom_core.imaging.files import encode_preview, read_picture
from carecom_core.imaging.formats import is_hidden, list_folder, list_pictures
from carecom_core.support.errors import UserError

from . import folders

MOST_LISTED, MOST_SHOWN, THUMBNAIL = 3000, 12, 400


def inputs() -> dict[str, list[str]]:
    """Names in the input folder, the shallowest first, and then the pack's samples."""
    found: dict[str, list[str]] = {"folders": [], "pictures": [], "tables": []}
    waiting, count = deque([PurePosixPath(), PurePosixPath("@samples")]), 0
    while waiting and count < MOST_LISTED:
        name = waiting.popleft()
        with suppress(UserError):  # A link that leads out, or a folder that cannot be read.
            folder = folders.readable(str(name))
            for entry in islice(list_folder(folder), MOST_LISTED - count):
                found["folders" if entry.is_dir() else "pictures"].append(str(name / entry.name))
                waiting += [name / entry.name] if entry.is_dir() else []
                count += 1
            tables = (path for path in folder.glob("*.[cC][sS][vV]") if not is_hidden(path))
            found["tables"] += sorted(str(name / path.name) for path in tables)
    return found


def pictures_in(name: str) -> dict[str, object]:
    """The first few at a loader's path. A folder of views is shown by its first."""
    if not (path := folders.readable(folders.typed("path", name))).exists():
        raise UserError(f"{name}: no such file or folder")
    if not path.is_dir():
        return {"count": 1, "shown": [name]}
    entries = list_folder(path)
    firsts = (list_pictures(e)[:1] if e.is_dir() else [e] for e in entries[:MOST_SHOWN])
    shown = [f"{name}/{file.relative_to(path).as_posix()}" for some in firsts for file in some]
    return {"count": len(entries), "shown": shown}


def thumbnail(name: str) -> bytes:
    if not (path := folders.readable(name)).is_file():
        raise UserError(f"{name}: no such file")
    return _thumbnail(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=200)
def _thumbnail(path: Path, _modified: int) -> bytes:
    return encode_preview(read_picture(path), THUMBNAIL)
