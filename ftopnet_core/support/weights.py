"""Safetensors files that say what they hold, and strict loading."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from ftopnet_core.support.errors import UserError, about
from ftopnet_core.support.files import atomic_path, require_file, require_writable


@dataclass(frozen=True)
class WeightsFormat:
    """A kind of weights file. Its metadata holds the kind, a version and JSON settings."""

    kind: str
    version: int

    def save(self, path: Path, tensors: Mapping[str, Tensor], settings: Mapping[str, Any]) -> None:
        self.require_room(path)
        metadata = {
            "kind": self.kind,
            "format_version": str(self.version),
            "settings": json.dumps(settings, sort_keys=True),
        }
        dense = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
        with atomic_path(path) as partial:
            partial.touch()
            mode = partial.stat().st_mode
            try:
                save_file(dense, partial, metadata)
            except SafetensorError as error:
                raise OSError(str(error)) from error
            partial.chmod(mode)  # safetensors ignores the umask and writes for the owner alone.

    def require_room(self, path: Path) -> None:
        """Weights replace only their own kind."""
        if path.is_file() and path.stat().st_size:
            try:
                self.settings_of(path)
            except UserError as error:
                raise UserError(f"{error}, so it is not replaced; name another file") from error
        require_writable(path)

    def settings_of(self, path: Path) -> dict[str, Any]:
        with _opened(path) as file:
            return self.settings(file.metadata() or {})

    def load(self, path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
        """The file's tensors, copied so that it may be replaced, and its settings."""
        with _opened(path) as file:
            settings, names = self.settings(file.metadata() or {}), file.keys()
            return {name: file.get_tensor(name).clone() for name in names}, settings

    def settings(self, metadata: Mapping[str, str]) -> dict[str, Any]:
        if metadata.get("kind") != self.kind:
            found = f" but a {metadata['kind']}" if "kind" in metadata else ""
            raise UserError(f"is not a {self.kind}{found}")
        try:
            version, settings = int(metadata["format_version"]), json.loads(metadata["settings"])
            if version <= self.version:
                return {**settings}
        except (KeyError, ValueError, TypeError) as error:
            raise UserError(f"has damaged metadata ({error})") from error
        raise UserError(
            f"has format version {version}, and this release reads up to {self.version}; "
            "update ComfyUI-CareCom"
        )


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    require_file(path)
    with about(path):
        try:
            with safe_open(path, "pt") as file:
                yield file
        except (SafetensorError, OSError) as error:
            raise UserError(f"is damaged or is not a safetensors file ({error})") from error


def require_shapes(
    expected: Mapping[str, Sequence[int]], found: Mapping[str, Sequence[int]]
) -> None:
    """Refuse weights whose names or shapes differ at all from those expected."""
    problems = [f"{name} is missing" for name in expected if name not in found]
    problems += [f"{name} is unexpected" for name in found if name not in expected]
    problems += [
        f"{name} has shape {list(found[name])}, not {list(shape)}"
        for name, shape in expected.items()
        if name in found and list(found[name]) != list(shape)
    ]
    if problems:
        more = f", and {len(problems) - 3} more" if len(problems) > 3 else ""
        raise UserError(f"the weights do not fit the model: {'; '.join(problems[:3])}{more}")


def shapes_of(tensors: Mapping[str, Tensor]) -> dict[str, Sequence[int]]:
    return {name: tensor.shape for name, tensor in tensors.items()}


def load_strictly(module: nn.Module, tensors: Mapping[str, Tensor]) -> None:
    """Make `tensors` the module's own, so that a module built on the meta device works."""
    require_shapes(shapes_of(module.state_dict()), shapes_of(tensors))
    module.load_state_dict(tensors, assign=True)
