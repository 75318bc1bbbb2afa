import csv
import json
from functools import partial

import numpy as np
import pytest
from PIL import Image

from carecom_core.api import Box
from carecom_core.lab.evaluation.scores import ClipIdentity, product_crop
from support.commands import carecom_in_two_processes, run_python, words
from support.inputs import disc, labelled_box, noise_plate, pixels, product_of, save


@pytest.fixture
def compose(carecom, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(disc(), tmp_path / "product.png")
    save(noise_plate(200, 150), tmp_path / "plate.png")
    usual = {"product": "product.png", "background": "plate.png", "box": "50,40,130,120"}
    return partial(carecom, "compose", **usual, out="out.png")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"product": "gone"}, "gone: no such file"),
        ({"background": "gone.jpg"}, "gone.jpg: no such file"),
        (
            {"box": "150,40,260,120"},
            "plate.png: the box 150,40,260,120 reaches outside the 200 x 150",
        ),
        ({"box": "1,2,3"}, "not four numbers"),
        ({"out": "out.gif"}, "out.gif: cannot write this format"),
        ({"out": "plate.png"}, "is one of the inputs"),
        ({"out": "plate.png/out.png"}, "cannot be written"),
        ({"height_cm": "tall"}, "the height 'tall' is not a number"),
        ({"box": "0.3,0.2,0.6,0.9"}, "looks like fractions"),
        ({"steps": 30}, "--steps has no effect on the exact renderer"),
        ({"no_finish": True}, "--no-finish has no effect"),
        ({"method": "prior"}, "--method has no effect with --box"),
        ({"renderer": "carecom", "reflection": 1}, "--reflection has no effect"),
        ({"checkpoint": "miniature"}, "add --renderer carecom"),
        ({"renderer": "carecom", "checkpoint": "gone.pth"}, "gone.pth: no such file"),
        (
            {"renderer": "carecom", "checkpoint": "plate.png"},
            "plate.png: is cut short or is not a checkpoint",
        ),
    ],
)
def test_a_mistake_gives_one_line_and_no_file(compose, tmp_path, changes, message):
    (line,) = compose(**changes, status=1).err.splitlines()
    assert message in line
    assert sorted(path.name for path in tmp_path.iterdir()) == ["plate.png", "product.png"]


def test_an_option_that_is_given_twice_is_refused(compose, capsys):
    with pytest.raises(SystemExit):
        compose("--product", "front.png", "--product", "side.png")
    assert "--product is given more than once" in capsys.readouterr().err


def test_the_picture_depends_on_the_seed_and_not_on_names(compose, tmp_path):
    model = {"renderer": "carecom", "checkpoint": "miniature", "steps": 2}
    compose(**model)
    (tmp_path / "plate.png").rename("other.png")
    compose(**model, background="other.png", out="same.png")
    compose(**model, background="other.png", out="seeded.png", seed=1)
    first, same, seeded = (pixels(tmp_path / f"{name}.png") for name in ("out", "same", "seeded"))
    assert np.array_equal(first, same) and not np.array_equal(first, seeded)


def test_notes_and_flags_do_not_fail_the_command(compose, tmp_path, stand_in):
    save(Image.new("CMYK", (200, 150), (0, 40, 90, 10)), tmp_path / "print.jpg")
    save(disc((20, 20)), tmp_path / "small.png")
    said = compose(background="print.jpg", product="small.png", layers="png").err
    assert (
        "converted from CMYK to sRGB" in said
        and "flagged: out.png: the product was enlarged" in said
    )
    assert (tmp_path / "out.shadow.png").exists()
    assert "untrained" in compose(renderer="carecom", checkpoint=stand_in, steps=1).err


def test_place_prints_a_line_for_each_background(carecom, tmp_path):
    plates = [
        save(noise_plate(*size), tmp_path / f"{size}.jpg") for size in ((300, 200), (90, 400))
    ]
    printed = carecom(
        "place", product=save(labelled_box(), tmp_path / "p.png"), count=3, background=plates
    )
    lines = [json.loads(line) for line in printed.out.splitlines()]
    assert [line["background"] for line in lines] == list(map(str, plates))
    for line, (width, height) in zip(lines, ((300, 200), (90, 400)), strict=True):
        scores = [entry["score"] for entry in line["boxes"]]
        assert len(scores) == 3 and scores == sorted(scores, reverse=True)
        for x1, y1, x2, y2 in (entry["box"] for entry in line["boxes"]):
            assert 0 <= x1 < x2 <= width and 0 <= y1 < y2 <= height
            assert x2 - x1 == pytest.approx((y2 - y1) * 2 / 3, abs=1)


def test_a_composite_on_a_plate_that_was_read_before_imports_no_torch(compose):
    assert "not read" not in compose().err
    line = words("compose", **compose.keywords)
    code = f"import sys, carecom_core.cli as c; print(c.main({line}), 'torch' in sys.modules)"
    assert run_python("-c", code).split()[-2:] == ["0", "False"]


@pytest.fixture
def data(objects, world, tmp_path):
    """In MureCom's layout."""
    (tmp_path / "data/Box/bg").mkdir(parents=True)
    (tmp_path / "data/Box/fg1").symlink_to(objects / "0")
    (tmp_path / "data/Box/bg/0.png").symlink_to(world / "table.png")
    (tmp_path / "data/Box/bg/bbox.txt").write_text("Box 0.png 20 15 66 89\n")
    return tmp_path / "data"


def test_two_processes_evaluate_as_one_does(carecom, data, objects, tmp_path):
    (data / "Box/fg2").symlink_to(objects / "1")
    options = {"checkpoint": "miniature", "steps": 2, "finetune_steps": 1, "precision": "fp32"}
    alone = carecom("evaluate", data=data, out=tmp_path / "alone", **options).out
    shared = carecom_in_two_processes("evaluate", data=data, out=tmp_path / "shared", **options)
    figures = [
        [float(cell) for cell in text.split()[-1].split(",")[1:]] for text in (alone, shared)
    ]
    assert figures[0][0] == 2 and figures[1] == pytest.approx(figures[0], rel=0.02)


def test_evaluate_writes_table_3(carecom, data, tmp_path):
    carecom(
        "evaluate",
        data=data,
        out=tmp_path / "out",
        checkpoint="miniature",
        table_3=True,
        steps=2,
        finetune_steps=1,
    )
    rows = list(csv.DictReader((tmp_path / "out/table.csv").read_text().splitlines()))
    assert [row["method"] for row in rows] == [
        "ObjectStitch",
        "GRFC",
        "LRFC",
        "calibrated only",
        "CareCom",
    ]
    assert all(0 < float(row["DINO_fg"]) < 100 and 0.5 < float(row["SSIM_bg"]) < 1 for row in rows)
    assert len(list((tmp_path / "out").glob("*/Box/fg1/0.png"))) == 5


def test_clip_identity_on_random_weights():
    view, identity = product_of(labelled_box(), disc()).views, ClipIdentity(weights=None)
    crop = product_crop(view[0])
    whole = Box(0, 0, crop.shape[1], crop.shape[0])
    assert identity.score(crop, whole, view) == pytest.approx(100, abs=0.01)
    assert identity.score(crop, whole, view[1:]) < 99
