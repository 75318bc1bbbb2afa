"""Recorded steps against plain ones, on a CUDA card."""

import pytest
import torch

from carecom_core.api import read_product
from carecom_core.renderers.carecom.model import replay
from carecom_core.renderers.carecom.model.adapter import Adapter
from carecom_core.renderers.carecom.model.diffusers_model import DiffusersModel
from carecom_core.renderers.carecom.model.tokens import Tokens
from carecom_core.renderers.carecom.recipe import Recipe
from carecom_core.renderers.carecom.training.finetune import finetune
from carecom_core.renderers.carecom.training.settings import Settings

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")


def recorded_and_plain(work, monkeypatch):
    recorded = work()
    monkeypatch.setattr(replay.Replay, "__call__", lambda self, *inputs: self.function(*inputs))
    return recorded, work()


def test_sampling_follows_new_references_shapes_and_adapters(
    miniature, world, tmp_path, monkeypatch
):
    path = tmp_path / "a.safetensors"
    finetune(miniature, read_product(world / "object"), path, Settings(2, learning_rate=0.01))
    monkeypatch.setattr(replay, "RECORDINGS", 2)

    def work():
        torch.manual_seed(0)
        model, latents = DiffusersModel(miniature, "fp32"), []
        for adapter in (None, Adapter.load(path, miniature)):
            model.use(adapter)
            for count, views in ((1, 3), (1, 3), (2, 3), (1, 3), (1, 1), (1, 3)):
                noise, scene = torch.randn(count, 9, 16, 16).split([4, 5], dim=1)
                tokens = Tokens.of(torch.randn(count, views, 17, 96))
                latents.append(model.sample(noise, scene, tokens, Recipe(steps=3)))
        return torch.cat(latents)

    assert torch.allclose(*recorded_and_plain(work, monkeypatch), atol=1e-4)


@pytest.mark.parametrize("whole_unet", [False, True])
def test_a_finetune_learns_the_same(miniature, world, tmp_path, monkeypatch, whole_unet):
    settings = Settings(25, learning_rate=1e-3, whole_unet=whole_unet, precision="fp32")

    def work():
        return finetune(
            miniature, read_product(world / "object"), tmp_path / "a.safetensors", settings
        )

    recorded, plain = recorded_and_plain(work, monkeypatch)
    assert {len(figures) for figures in plain} == {1, 3}  # With and without the references.
    assert recorded == [pytest.approx(figures, rel=0.01) for figures in plain]
