"""The shipped weights on real backgrounds, and the command that remakes them."""

import json
import math
from statistics import fmean

import pytest
import torch

from carecom_core.api import load_placement
from ftopnet_core import cli
from ftopnet_core.data.plates import Item, Plate
from ftopnet_core.data.rgbd import read_rgbd
from ftopnet_core.geometry import squash
from ftopnet_core.placer import Placer
from ftopnet_core.plate_evaluation import judged
from ftopnet_core.reading.depth import Depth, with_depth
from ftopnet_core.reading.reading import CELLS
from support.inputs import disc, noise_plate, product_of


def test_products_rest_on_the_right_surface_at_their_true_size(carecom, shared, tmp_path):
    plates = json.loads((shared / "data/plates/labels.json").read_text())[::3]
    (tmp_path / "labels.json").write_text(json.dumps(plates))
    for plate in plates:
        (tmp_path / plate["file"]).symlink_to(shared / "data/plates" / plate["file"])
    words = "evaluate", "--method", "both", "prior"
    printed = carecom(*words, plates=tmp_path, products=shared / "data/shop", main=cli.main).out
    estimates, both, prior = map(json.loads, printed.splitlines())
    assert estimates["height"] > 75 and estimates["stance"] > 85
    assert both["right"] > 80 > 50 > prior["right"]
    assert both["true size"] > 60 > prior["true size"]


@pytest.mark.parametrize(
    ("box", "is_right"),
    [
        ([0.4, 0.4, 0.5, 0.6], True),
        ([0.4, 0.2, 0.5, 0.4], False),
        ([0.55, 0.4, 0.75, 0.6], False),
        ([0.4, 0.0, 0.5, 0.6], False),
    ],
    ids=["on it", "above it", "over its edge", "against the frame"],
)
def test_the_measure_wants_the_whole_base_on_the_surface(box, is_right):
    corners = [[0.2, 0.5], [0.6, 0.5], [0.6, 0.7], [0.2, 0.7]]
    table = {"kind": "table", "polygon": corners, "ruler": {"at": [0, 0], "frame_height_cm": 200}}
    plate = Plate(file="a.jpg", camera="level", surfaces=[table])
    mug = Item("mug", torch.ones(4, 2, 1), 20, "standing")
    trial = judged(plate, mug, "table", box, is_flagged=False)
    assert trial.is_right == is_right
    assert trial.size_ratio == pytest.approx(10 * (box[3] - box[1]))


def test_measured_depth_replaces_the_scale_and_the_pitch_of_real_rooms(shared):
    placer, errors = Placer("scene").fastest(), {"read": [], "depth": []}
    for room in read_rgbd(shared / "data/rgbd", "test")[::20]:
        truth = room.labelled
        read = placer.see_background(torch.tensor(truth.pixels).movedim(-1, 0) / 255).reading
        given = with_depth(read, Depth(room.depth, is_metric=True, focal=room.focal))
        spans = squash(torch.tensor(truth.spans)[None], CELLS)[0]
        for name, reading in ("read", read), ("depth", given):
            scale = float((reading.spans / spans).log().abs().nanmedian())
            errors[name].append((scale, abs(reading.pitch - truth.pitch)))
    read, given = (
        [fmean(column) for column in zip(*each, strict=True)] for each in errors.values()
    )
    assert given[0] < math.log(1.05) < read[0]
    assert given[1] < min(4, read[1])


def test_one_command_remakes_the_weights(carecom, shared, tmp_path):
    options = {"studio": shared / "data/studio", "renders": 3, "effort": 0.001, "out": tmp_path}
    carecom("train-placement", **options)
    written = sorted(path.stem for path in tmp_path.glob("*.safetensors"))
    assert written == ["ftopnet", "kinds", "reader"]
    assert load_placement(weights=tmp_path).find(product_of(disc()), noise_plate(120, 90)).places
