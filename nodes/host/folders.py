"""The only places that a workflow may read or write."""

import itertools
import os
import re
from contextlib import suppress
from pathlib import Path

import folder_paths

from carecom_core.lab.miniature import CHECKPOINT
from carecom_core.products.folders import files_of
from carecom_core.scene.stage import stage_path
from carecom_core.support.errors import UserError
from ftopnet_core.models import DINOV2

EXTRA = "carecom"
"""The key in extra_model_paths.yaml under which the owner may add folders."""
SAMPLES = Path(__file__).resolve().parents[2] / "samples"
"""Not "examples": the host would serve a folder of that name in place of the workflows."""
ADAPTERS = "carecom_adapters"
MINIATURE = "miniature (teaching model)"


def register() -> None:
    for folder in (Path(folder_paths.models_dir, ADAPTERS), trained_adapters()):
        folder_paths.add_model_folder_path(ADAPTERS, str(folder))
    folder_paths.add_model_folder_path("checkpoints", str(trained_checkpoints()))


def trained_adapters() -> Path:
    return Path(folder_paths.get_output_directory(), ADAPTERS)


def trained_checkpoints() -> Path:
    return Path(folder_paths.get_output_directory(), "checkpoints")


def models() -> Path:
    return Path(folder_paths.models_dir)


def dinov2() -> Path:
    return models() / DINOV2.folder_name


def checkpoint_names() -> list[str]:
    return [*folder_paths.get_filename_list("checkpoints"), MINIATURE]


def adapter_names() -> list[str]:
    return [
        name for name in folder_paths.get_filename_list(ADAPTERS) if name.endswith(".safetensors")
    ]


def model_file(kind: str, name: str) -> Path:
    """A name can arrive over a link, where the host does not check it against the list."""
    if name == MINIATURE:
        return CHECKPOINT
    if name not in folder_paths.get_filename_list(kind):
        raise UserError(f"{name!r} is not in the host's {kind} folder")
    return Path(folder_paths.get_full_path_or_raise(kind, name))


def typed(widget: str, name: str) -> str:
    """An empty name would stand for the whole input or output folder."""
    if not name.strip():
        raise UserError(f"{widget}: is empty; type a name")
    return name


def file_stem(name: str) -> str:
    """The `name` widget of a node that saves. It may start with subfolders."""
    parts = re.split(r"[/\\]", typed("name", name).strip())
    if "\0" in name or not all(part.strip(". ") for part in parts):
        raise UserError(f"name: {name!r} is not a plain name, such as mug or spring/mug")
    return "/".join(parts)


def readable(name: str | Path) -> Path:
    """A relative name is in the input folder; one under `@samples` is in the pack's own."""
    first, *rest = Path(name).parts or [""]
    roots = [folder_paths.get_input_directory(), folder_paths.get_output_directory(), str(SAMPLES)]
    return _inside(SAMPLES.joinpath(*rest) if first == "@samples" else name, roots)


def readable_product(path: Path) -> Path:
    """As `readable`, for each of a product's files: a link among them could lead anywhere."""
    for file in files_of(readable(path)):
        readable(file)
    return path


def stamps(name: str) -> list[tuple[str, int]]:
    """What changes with anything in the folder, or the file, its mask, its stage or `products.csv`."""
    path = readable(typed("path", name))
    files = [*path.rglob("*"), *filter(os.path.isfile, [stage_path(path)])]
    with suppress(UserError):  # It need not be a product.
        files += files_of(path)
    return sorted((str(file), file.lstat().st_mtime_ns) for file in files)


def from_output(path: Path) -> str:
    """Relative to the output folder, if it is in there."""
    root = Path(os.path.normpath(folder_paths.get_output_directory()))
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def writable(name: str | Path) -> Path:
    """A relative name is in the output folder."""
    return _inside(name, [folder_paths.get_output_directory()])


def fresh_file(stem: str | Path, *endings: str) -> Path:
    """A writable path with the first of `endings`, numbered so that none of them is taken."""
    stems = (f"{stem}_{n}" if n > 1 else str(stem) for n in itertools.count(1))
    choices = ([writable(each + ending) for ending in endings] for each in stems)
    return next(paths[0] for paths in choices if not any(map(os.path.lexists, paths)))


def _inside(name: str | Path, roots: list[str]) -> Path:
    if EXTRA in folder_paths.folder_names_and_paths:
        roots = [*roots, *folder_paths.get_folder_paths(EXTRA)]
    path = os.path.normpath(Path(roots[0], name))
    # By its spelling first: merely resolving a Windows network path would contact that machine.
    spelt_inside = any(Path(path).is_relative_to(os.path.normpath(root)) for root in roots)
    if not (spelt_inside and any(folder_paths.is_within_directory(root, path) for root in roots)):
        raise UserError(
            f"{str(name)!r} is outside the folders that a workflow may use. The host's owner can "
            f"add one under `{EXTRA}` in extra_model_paths.yaml"
        )
    return Path(path)
