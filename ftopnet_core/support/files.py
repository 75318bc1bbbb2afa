"""Checking files, and writing them so that a crash never leaves half of one."""

import hashlib
import os
import secrets
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ftopnet_core.support.errors import UserError

SAMPLES, SAMPLE_BYTES = 256, 4096
PARTIAL_SUFFIX = ".partial"
_STRAY_BYTES_AS_LATIN_1 = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """Yield a path to write to; it replaces `target` only if the block completes."""
    with _partial_beside(target) as partial:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(target)


def write_atomically(target: Path, content: bytes) -> None:
    with atomic_path(target) as partial:
        partial.write_bytes(content)


def require_writable(target: Path) -> None:
    """Fail now, before slow work, if `target` could not be written afterwards."""
    with _partial_beside(target) as partial:
        partial.touch()


def digest_of(path: Path) -> str:
    """SHA-256."""
    with path.open("rb") as file:
        digest = hashlib.sha256()
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def sampled_digest(path: Path) -> str:
    """Tells weights of many gigabytes apart at once, from evenly spaced blocks of the file."""
    size, digest = path.stat().st_size, hashlib.sha256()
    with path.open("rb") as file:
        for number in range(SAMPLES):
            file.seek(size * number // SAMPLES)
            digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()[:16]


def legible(name: str) -> str:
    """A file's name as real text, even if an old system saved it in Latin-1."""
    return name.translate(_STRAY_BYTES_AS_LATIN_1)


def folded(name: str) -> str:
    """A file's name as Windows and macOS compare it."""
    return unicodedata.normalize("NFC", legible(name)).casefold()


def require_file(path: Path) -> None:
    if not path.is_file():
        raise UserError(f"{path}: {'is a folder, not a file' if path.is_dir() else 'no such file'}")


@contextmanager
def _partial_beside(target: Path) -> Iterator[Path]:
    partial = target.parent / f".{secrets.token_hex(8)}{PARTIAL_SUFFIX}"
    try:
        if target.is_dir():
            raise UserError(f"{target}: is a folder; name a file to write")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"{target}: cannot be written: {error.strerror or error}") from error
