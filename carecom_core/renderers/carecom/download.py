"""Fetching the published ObjectStitch weights."""

from pathlib import Path

from carecom_core.support.errors import UserError

REPOSITORY = "BCMIZB/Libcom_pretrained_models"
FILE = "ObjectStitch.pth"
ADDRESS = f"https://huggingface.co/{REPOSITORY}/resolve/main/{FILE}"


def download(folder: Path | None = None) -> Path:
    """Into `folder`, or Hugging Face's cache. The library shows progress and resumes."""
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, FILE, local_dir=folder))
    except OSError as error:
        raise UserError(
            f"{FILE} could not be downloaded ({str(error).splitlines()[0]}) "
            f"Run this again to resume, or fetch {ADDRESS} yourself"
        ) from error


def downloaded() -> Path:
    """The copy in Hugging Face's cache. This never uses the network."""
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(REPOSITORY, FILE)
    if not isinstance(cached, str):
        raise UserError("the model needs --checkpoint FILE, or `carecom download` first")
    return Path(cached)
