"""Downloads from Hugging Face that go on where a cut connection left them.

`hf_hub_download` throws a partial file away, which a 5 GB model on a poor line cannot afford. The
transfer is still the library's, and files land in its cache in its documented layout.
"""

import re
from pathlib import Path

from ftopnet_core.support.errors import UserError
from ftopnet_core.support.files import digest_of, write_atomically


def cached(repository: str, name: str, revision: str = "main") -> Path | None:
    """The copy in Hugging Face's cache. This never uses the network."""
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(repository, name, revision=revision)
    return Path(found) if isinstance(found, str) else None


def fetch(repository: str, name: str, revision: str = "main", folder: Path | None = None) -> Path:
    """The file in `folder` or, without one, in the cache."""
    try:
        return _fetch(repository, name, revision, folder)
    except UserError:
        raise
    except Exception as error:  # Each version of the library has its own HTTP client's.
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise UserError(
            f"{name} could not be downloaded ({reason}). Run this again to resume, or fetch "
            f"https://huggingface.co/{repository}/resolve/{revision}/{name} yourself"
        ) from error


def _fetch(repository: str, name: str, revision: str, folder: Path | None) -> Path:
    from filelock import FileLock
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url
    from huggingface_hub.file_download import http_get
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    address = hf_hub_url(repository, name, revision=revision)
    remote = get_hf_file_metadata(address)
    commit, etag = str(remote.commit_hash), str(remote.etag)
    if not (commit.isalnum() and etag.isalnum()):
        raise ValueError("the server's answer is not Hugging Face's")
    home = Path(constants.HF_HUB_CACHE, "models--" + repository.replace("/", "--"))
    target = (folder or home / "snapshots" / commit) / name
    partial = target.with_name(f".{etag}.incomplete")  # So two versions are never joined.

    def is_whole(path: Path) -> bool:
        # The etag of a large file is its SHA-256.
        matches = not re.fullmatch("[0-9a-f]{64}", etag) or digest_of(path) == etag
        return path.stat().st_size == remote.size and matches

    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_name(f".{name}.lock")):
        if not target.exists():
            with partial.open("ab") as file:
                http_get(
                    address,
                    file,
                    resume_size=file.tell(),
                    headers=build_hf_headers(),
                    expected_size=remote.size,
                    displayed_filename=name,
                )
            if not is_whole(partial):
                partial.unlink()
                raise ValueError("it arrived damaged")
            partial.replace(target)
        elif not is_whole(target):
            raise UserError(f"{target}: is not the published file; move it away to download that")
    if not folder and revision != commit:
        write_atomically(home / "refs" / revision, commit.encode())
    return target
