import random

import huggingface_hub
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import box_iou

from carecom_core.api import load_placement
from ftopnet_core.backbone import Backbone
from ftopnet_core.candidates import Constraints, choose
from ftopnet_core.data.murecom import read_murecom
from ftopnet_core.evaluation import agreement
from ftopnet_core.geometry import aspect_of, box_means, rasterise, to_boxes, to_placements
from ftopnet_core.methods import METHODS
from ftopnet_core.models import SHIPPED
from ftopnet_core.placer import Placer
from ftopnet_core.recogniser import Recogniser
from ftopnet_core.scorer.hiding import GRID, HIDDEN_CELLS, visible_cells
from ftopnet_core.storage import load_kinds
from ftopnet_core.support.errors import UserError
from support.inputs import disc, flat_plate, labelled_box, noise_plate, product_of

SHARES, ASPECTS = st.floats(0, 1), st.floats(0.05, 20).map(torch.tensor)


@given(SHARES, SHARES, st.floats(0.05, 1), ASPECTS)
def test_any_placement_is_a_box_inside_in_proportion(x, y, scale, aspect):
    box = to_boxes(torch.tensor([x, y, scale]), aspect)
    assert box.min() >= -1e-6 and box.max() <= 1 + 1e-6
    assert torch.allclose(aspect_of(box), aspect, rtol=1e-3)
    assert torch.allclose(to_boxes(to_placements(box), aspect), box, atol=1e-5)


@given(st.integers(0, 7), st.integers(0, 7), st.integers(1, 8), st.integers(1, 8))
def test_box_means_are_means(x, y, width, height):
    values = torch.arange(64.0).view(1, 8, 8, 1)
    found = box_means(values, torch.tensor([[[x, y, x + width, y + height]]]) / 8)
    assert float(found) == pytest.approx(
        float(values[0, y : y + height, x : x + width].mean()), rel=1e-3
    )


@given(st.integers(0, 150), st.integers(0, 100), st.integers(1, 60), ASPECTS)
def test_no_allowed_box_touches_what_is_kept_out(x, y, side, aspect):
    forbidden = torch.zeros(120, 160, dtype=torch.bool)
    forbidden[y : y + side, x : x + side] = True
    constraints = Constraints(forbidden=forbidden)
    boxes = constraints.grid(aspect)
    boxes = boxes[constraints.allows(boxes)] * torch.tensor([160, 120] * 2)
    assert not box_iou(boxes.round(), torch.tensor([[x, y, x + side, y + side]])).any()


def test_chosen_boxes_are_distinct_and_best_first():
    boxes = Constraints().grid(torch.tensor(0.7))
    picks, scores = choose(
        boxes, torch.rand(len(boxes), generator=torch.Generator().manual_seed(0)).softmax(0), 8
    )
    chosen = boxes[picks]
    assert box_iou(chosen, chosen).fill_diagonal_(0).max() < 0.3
    assert len(chosen) == 8 and (scores.diff() <= 0).all()


def test_a_hidden_object_cannot_reach_the_features():
    box = torch.tensor([0.3, 0.4, 0.55, 0.7])
    visible, pictures = (
        visible_cells(box, random.Random(0)),
        torch.rand(1, 3, 252, 252).repeat(2, 1, 1, 1),
    )
    pictures[1, :, 102:175, 77:138] = 0
    first, second = Backbone()(pictures, visible.expand(2, -1))[1]
    assert len(visible) == GRID**2 - HIDDEN_CELLS > 2 * rasterise(box, GRID).gt(0).sum()
    assert torch.allclose(first, second, atol=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_places_repeatably(method):
    placement, product = load_placement(method), product_of(labelled_box())
    first, again = (placement.find(product, noise_plate(300, 200), 3).places for _ in range(2))
    assert first == again
    assert all(place.box.inside((300, 200)) == place.box for place in first)


def test_p_products_on_b_backgrounds_cost_p_plus_b_passes(monkeypatch):
    placement, passes = load_placement(), []
    for owner, name in (Backbone, "layered"), (Recogniser, "forward"):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args, real=real: passes.append(1) or real(*args))
    plates = [flat_plate(100, 80, level) for level in (50, 100, 150, 200)]
    for product in (product_of(disc()), product_of(labelled_box()), product_of(disc((50, 90)))):
        for plate in plates:
            placement.find(product, plate)
    assert len(passes) == 3 + 4


def test_without_a_network_the_message_names_the_folder(tmp_path, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", offline)
    with pytest.raises(UserError, match=f"facebook/dinov2-small into {tmp_path}"):
        Placer(dinov2=tmp_path)


def test_the_shipped_weights_are_small_and_beat_the_prior(shared):
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 25e6
    categories = read_murecom(shared / "data/murecom")[2::8]
    recognise = Recogniser(load_kinds(SHIPPED)).fastest()
    ours, prior = (agreement(Placer(m).fastest(), categories, recognise) for m in ("both", "prior"))
    assert ours["first"] > prior["first"] + 4
