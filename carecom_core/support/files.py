"""Atomic writing, digests, and checks on paths."""

from ftopnet_core.support.files import (
    PARTIAL_SUFFIX,
    atomic_path,
    digest_of,
    folded,
    legible,
    require_file,
    require_writable,
    sampled_digest,
    write_atomically,
)

__all__ = [
    "PARTIAL_SUFFIX",
    "atomic_path",
    "digest_of",
    "folded",
    "legible",
    "require_file",
    "require_writable",
    "sampled_digest",
    "write_atomically",
]
