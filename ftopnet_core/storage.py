"""The two weights files."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import torch
from pydantic import TypeAdapter
from torch import nn

from ftopnet_core.ftopnet.config import Config
from ftopnet_core.ftopnet.model import FTOPNet
from ftopnet_core.scorer.model import Scorer
from ftopnet_core.support.errors import UserError, about
from ftopnet_core.support.weights import WeightsFormat, load_strictly

SHIPPED = Path(__file__).with_name("weights")
FTOPNET_FILE, SCORER_FILE = "ftopnet.safetensors", "scorer.safetensors"
_FTOPNET, _SCORER = WeightsFormat("FTOPNet model", 1), WeightsFormat("placement scorer", 1)

M = TypeVar("M", bound=nn.Module)


def require_room(folder: Path) -> None:
    _FTOPNET.require_room(folder / FTOPNET_FILE)
    _SCORER.require_room(folder / SCORER_FILE)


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


def _load(form: WeightsFormat, folder: Path, name: str, build: Callable[[dict[str, Any]], M]) -> M:
    """From `folder`, which may hold just one of the two models; the other is then the shipped one."""
    if not any((folder / file).is_file() for file in (FTOPNET_FILE, SCORER_FILE)):
        raise UserError(f"{folder}: holds neither {FTOPNET_FILE} nor {SCORER_FILE}")
    path = folder / name if (folder / name).is_file() else SHIPPED / name
    tensors, settings = form.load(path)
    with about(path):
        try:
            with torch.device("meta"):
                model = build(settings)
        except (KeyError, ValueError, TypeError) as error:
            raise UserError("has damaged metadata") from error
        load_strictly(model, tensors)
    return model.float().eval().requires_grad_(False)
