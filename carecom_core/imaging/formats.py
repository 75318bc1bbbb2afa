"""Which files are pictures, and what else a folder holds."""

from collections.abc import Collection
from pathlib import Path

from natsort import natsorted, ns

from carecom_core.support.errors import UserError
from carecom_core.support.files import legible

WRITTEN = "png", "jpg", "jpeg", "tif", "tiff", "webp"
READ = {*WRITTEN, "jpe", "jfif", "mpo", "avif", "heic", "heif", "hif", "gif", "bmp"}
CAMERA_RAW = {"3fr", "arw", "cr2", "cr3", "dng", "iiq", "nef", "orf", "pef", "raf", "rw2", "srw"}
UNREAD = {*CAMERA_RAW, "psd", "psb", "jxl", "exr", "xcf", "kra", "pdf", "ai", "eps"}
"""Pictures that we cannot read. Of a raw file, libvips would take the thumbnail for the photo."""
EXPORT_IT = "export it as PNG, TIFF or JPEG"

_LITTER = {"__macosx", "@eadir", "thumbs.db", "desktop.ini"}
_MOST_NAMED = 10


def format_of(path: Path) -> str:
    return path.suffix[1:].lower()


def is_hidden(path: Path) -> bool:
    """Whether this is something that an operating system or an archiver leaves in folders."""
    return path.name.startswith((".", "~$")) or path.name.lower() in _LITTER


def list_folder(folder: Path) -> list[Path]:
    """A folder's pictures and subfolders in natural name order."""
    return [path for path in _entries(folder) if format_of(path) in READ or path.is_dir()]


def list_pictures(folder: Path) -> list[Path]:
    return [path for path in list_folder(folder) if not path.is_dir()]


def passed_over(folder: Path, used: Collection[Path]) -> list[str]:
    """A note for each kind of thing in `folder` that is not `used`."""
    kinds: dict[str, list[str]] = {}
    for path in _entries(folder):
        if path not in used:
            kinds.setdefault(_why_unused(path), []).append(legible(path.name))
    return [f"{folder}: not used ({why}): {some_of(names)}" for why, names in kinds.items()]


def some_of(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def _why_unused(path: Path) -> str:
    if path.is_dir():
        return "subfolders are not searched"
    if format_of(path) in UNREAD:
        return f"this format cannot be read; {EXPORT_IT}"
    return "not a picture that we read"


def _entries(folder: Path) -> list[Path]:
    try:
        entries = [path for path in sorted(folder.iterdir()) if not is_hidden(path)]
    except OSError as error:
        raise UserError(f"{folder}: cannot be listed: {error.strerror}") from error
    return natsorted(entries, key=lambda path: (path.stem, path.suffix), alg=ns.IGNORECASE)
