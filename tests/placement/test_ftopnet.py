from dataclasses import replace
from typing import get_args

import pytest
import torch

from ftopnet_core.backbone import Backbone
from ftopnet_core.cli import FROM_PICTURES
from ftopnet_core.data.scene import Instance, Scene
from ftopnet_core.ftopnet.config import Config, Losses, Output
from ftopnet_core.ftopnet.losses import discriminator_loss, diversity_loss
from ftopnet_core.ftopnet.model import FTOPNet, Placements
from ftopnet_core.ftopnet.training import Schedule, train_ftopnet
from ftopnet_core.geometry import aspect_of
from ftopnet_core.models import SHIPPED
from ftopnet_core.storage import load_scorer
from ftopnet_core.support.loop import Run, Step
from ftopnet_core.teaching import TaughtPairs
from support.inputs import noise_plate, save
from support.table_scenes import table_pairs
from support.table_trial import SMALL, learn_tables, measure_on_tables


def test_the_papers_losses_alone_learn_where_things_go():
    found = measure_on_tables(learn_tables(steps=600, seed=0))
    assert found["ftopnet"] > 2 * found["best blind box"]
    assert found["ftopnet"] > 3 * found["ftopnet shown another background"]
    assert found["spread with z"] > 0.02


def test_the_papers_shapes():
    model, pictures = FTOPNet(Config()), torch.rand(1, 3, 256, 256)
    foreground, background = model.foreground(pictures), model.background(pictures)
    assert (foreground.tokens.shape, background.tokens.shape) == ((1, 257, 96), (1, 197, 192))
    assert model.fuse(foreground, background).fused.shape == (1, 3 * 512)


ABLATIONS = [{"background": name} for name in FROM_PICTURES] + [
    {"output": name} for name in get_args(Output)[1:]
]


@pytest.mark.parametrize("setting", ABLATIONS, ids=str)
def test_every_ablation_trains_its_background_encoder(setting):
    model = FTOPNet(replace(SMALL, **setting))
    first = next(model.background.encoder.parameters())
    before = first.detach().clone()
    train_ftopnet(model, table_pairs, Losses(), Schedule(2, 2), Run())
    assert not torch.equal(first.cpu(), before)


def test_the_teacher_gives_boxes_in_the_cut_outs_proportions(tmp_path):
    tall = Instance("bottle", (0.2, 0.2, 0.3, 0.8))
    scene = Scene(save(noise_plate(200, 100), tmp_path / "a.png"), (200, 100), (tall,))
    teacher = TaughtPairs([scene], Backbone(), load_scorer(SHIPPED))
    pairs, again = (teacher(Step.seeded(0, 1), 32, 4) for _ in range(2))
    assert all(map(torch.equal, pairs, again))
    assert len(pairs.backgrounds.flatten(1).unique(dim=0)) == 4  # Each is another crop.
    assert pairs.boxes.min() >= 0 and pairs.boxes.max() <= 1 + 1e-6
    assert torch.allclose(aspect_of(pairs.boxes) * scene.shape, torch.tensor(20 / 60), rtol=1e-3)


def test_collapse_is_punished_and_following_z_is_not():
    z = torch.rand(2, 4, 3)
    assert diversity_loss(z, Placements(z, z / 2, z + 1)) < 1e-4
    assert diversity_loss(z, Placements(z, z, torch.zeros_like(z))) == pytest.approx(
        1 / 3, abs=1e-3
    )


def test_unreasonable_labels_count_as_fake_and_table_5_drops_the_fused_head():
    sure, unsure = torch.full((1, 1), 20.0), torch.zeros(1, 1)

    def loss(labelled, reasonable, **settings):
        return float(
            discriminator_loss(
                labelled, torch.tensor([reasonable]), (-sure, -sure), Losses(**settings)
            )
        )

    assert loss((sure, sure), True) < 1e-6 < 30 < loss((sure, sure), False)
    assert loss((sure, unsure), True, real_fusion=False) < 1e-6 < loss((sure, unsure), True)
