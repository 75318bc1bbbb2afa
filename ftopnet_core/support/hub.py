"""Small models from Hugging Face, pinned, or from a folder that the user names."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ftopnet_core.support.download import cached, fetch
from ftopnet_core.support.errors import UserError


class MissingModel(UserError):
    """The message names the files to fetch, and the folder to put them in."""


@dataclass(frozen=True)
class HubModel:
    title: str
    repository: str
    revision: str
    megabytes: int
    files: tuple[str, ...] = ("config.json", "model.safetensors")
    option: str | None = None
    """The command's option for this model's own folder, if it has one."""

    @property
    def folder_name(self) -> str:
        return self.repository.rpartition("/")[2]

    def is_at_hand(self, folder: Path | None) -> bool:
        """Whether it can be loaded without a download."""
        in_cache = (cached(self.repository, name, self.revision) for name in self.files)
        return self._is_in(folder) or all(in_cache)

    def _is_in(self, folder: Path | None) -> bool:
        return folder is not None and all((folder / name).is_file() for name in self.files)

    def locate(self, folder: Path | None) -> Path:
        """`folder` if it holds the files; else their place in the cache, fetched if need be."""
        if folder and self._is_in(folder):
            return folder
        paths = [cached(self.repository, name, self.revision) for name in self.files]
        if not all(paths):
            print(f"downloading {self.title} ({self.megabytes} MB)", file=sys.stderr)
        try:
            found = [
                path or fetch(self.repository, name, self.revision)
                for path, name in zip(paths, self.files, strict=True)
            ]
        except UserError as error:
            raise self.missing(folder) from error
        return found[0].parent

    def missing(self, folder: Path | None) -> MissingModel:
        own = self.option and f"a folder, and name that folder with {self.option}"
        where = folder or own or f"a folder DIR/{self.folder_name}, and give --models DIR"
        return MissingModel(
            f"{self.title} could not be loaded. Run this again to resume, or download "
            f"{' and '.join(self.files)} from https://huggingface.co/{self.repository} into {where}"
        )

    @contextmanager
    def loading(self, folder: Path | None) -> Iterator[Path]:
        """Yield the files' folder. If they prove damaged, the error says how to replace them."""
        from safetensors import SafetensorError
        from transformers.utils import logging

        found, shown = self.locate(folder), logging.is_progress_bar_enabled()
        logging.disable_progress_bar()  # transformers draws one for a load of milliseconds.
        try:
            yield found
        except (OSError, SafetensorError) as error:
            raise self.missing(folder) from error
        finally:
            if shown:
                logging.enable_progress_bar()
