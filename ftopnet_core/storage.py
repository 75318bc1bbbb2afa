"""The weights files. A folder may hold only some of them; the rest are then the shipped ones."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import torch
from pydantic import TypeAdapter
from torch import nn

from ftopnet_core.ftopnet.config import Config
from ftopnet_core.ftopnet.model import FTOPNet
from ftopnet_core.kinds import Kind
from ftopnet_core.models import SHIPPED
from ftopnet_core.reading.lighting import LightReader
from ftopnet_core.reading.reader import Panel, Reader
from ftopnet_core.reading.viewpoint import Viewpoint
from ftopnet_core.recogniser import Kinds
from ftopnet_core.scorer.model import Scorer
from ftopnet_core.support.errors import UserError, about
from ftopnet_core.support.weights import WeightsFormat, load_strictly

_NAMES = "ftopnet", "scorer", "reader", "kinds", "light", "viewpoint"
FILES = tuple(f"{name}.safetensors" for name in _NAMES)
FTOPNET_FILE, SCORER_FILE, READER_FILE, KINDS_FILE, LIGHT_FILE, VIEWPOINT_FILE = FILES
_LIGHT, _VIEWPOINT = WeightsFormat("light reader", 1), WeightsFormat("viewpoint reader", 1)
_READER, _KINDS = WeightsFormat("background reader", 1), WeightsFormat("list of product kinds", 1)
_FTOPNET, _SCORER = WeightsFormat("FTOPNet model", 1), WeightsFormat("placement scorer", 1)

MOST_READERS = 64
M = TypeVar("M", bound=nn.Module)


def require_room(folder: Path) -> None:
    forms = _FTOPNET, _SCORER, _READER, _KINDS, _LIGHT, _VIEWPOINT
    for form, name in zip(forms, FILES, strict=True):
        form.require_room(folder / name)


def prefers_scorer(folder: Path) -> bool:
    """Whether somebody trained a scorer here, and no reader."""
    return (folder / SCORER_FILE).is_file() and not (folder / READER_FILE).is_file()


def save_reader(folder: Path, model: Panel, training: dict[str, Any]) -> None:
    settings = {"readers": len(model), "training": training}
    _READER.save(folder / READER_FILE, model.state_dict(), settings)


def save_kinds(folder: Path, kinds: Kinds) -> None:
    settings = {"kinds": [asdict(kind) for kind in kinds.kinds]}
    _KINDS.save(folder / KINDS_FILE, {"vectors": kinds.vectors.half()}, settings)


def load_reader(folder: Path) -> Panel:
    def build(settings: dict[str, Any]) -> Panel:
        return Panel(Reader() for _ in range(min(settings["readers"], MOST_READERS)))

    return _load(_READER, folder, READER_FILE, build)


def load_kinds(folder: Path) -> Kinds:
    tensors, settings = _KINDS.load(path := _path(folder, KINDS_FILE))
    try:
        kinds = TypeAdapter(list[Kind]).validate_python(settings["kinds"])
        return Kinds(kinds, tensors["vectors"].float())
    except (KeyError, ValueError) as error:
        raise UserError(f"{path}: has damaged metadata") from error


def save_ftopnet(folder: Path, model: FTOPNet, training: dict[str, Any]) -> None:
    halves = {k: t.half() if t.is_floating_point() else t for k, t in model.state_dict().items()}
    _FTOPNET.save(
        folder / FTOPNET_FILE, halves, {"config": asdict(model.config), "training": training}
    )


def save_scorer(
    folder: Path, model: Scorer, categories: list[str], training: dict[str, Any]
) -> None:
    _SCORER.save(
        folder / SCORER_FILE, model.state_dict(), {"categories": categories, "training": training}
    )


def load_ftopnet(folder: Path) -> FTOPNet:
    def build(settings: dict[str, Any]) -> FTOPNet:
        return FTOPNet(TypeAdapter(Config).validate_python(settings["config"]))

    return _load(_FTOPNET, folder, FTOPNET_FILE, build)


def load_scorer(folder: Path) -> Scorer:
    return _load(_SCORER, folder, SCORER_FILE, lambda settings: Scorer(len(settings["categories"])))


def save_light_reader(folder: Path, model: LightReader, training: dict[str, Any]) -> None:
    _LIGHT.save(folder / LIGHT_FILE, model.half().state_dict(), {"training": training})


def load_light_reader(folder: Path) -> LightReader:
    return _load(_LIGHT, folder, LIGHT_FILE, lambda _: LightReader())


def save_viewpoint(folder: Path, model: Viewpoint, training: dict[str, Any]) -> None:
    _VIEWPOINT.save(folder / VIEWPOINT_FILE, model.half().state_dict(), {"training": training})


def load_viewpoint(folder: Path) -> Viewpoint:
    return _load(_VIEWPOINT, folder, VIEWPOINT_FILE, lambda _: Viewpoint())


def _path(folder: Path, name: str) -> Path:
    if not any((folder / file).is_file() for file in FILES):
        raise UserError(f"{folder}: holds none of {', '.join(FILES)}")
    return folder / name if (folder / name).is_file() else SHIPPED / name


def _load(form: WeightsFormat, folder: Path, name: str, build: Callable[[dict[str, Any]], M]) -> M:
    path = _path(folder, name)
    tensors, settings = form.load(path)
    with about(path):
        try:
            with torch.device("meta"):
                model = build(settings)
        except (KeyError, ValueError, TypeError) as error:
            raise UserError("has damaged metadata") from error
        load_strictly(model, tensors)
    return model.float().eval().requires_grad_(False)
