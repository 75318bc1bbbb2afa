"""No command replaces an input, somebody's file, or weights that were trained on something else."""

import shutil
import zipfile
from functools import partial

import pytest
from PIL import Image

from support import released
from support.inputs import disc, files_under, flat_plate, noise_plate, save


@pytest.fixture
def compose(carecom, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(disc(), tmp_path / "product.png")
    for name in ("plate.png", "plate.shadow.png"):
        save(flat_plate(200, 150), tmp_path / name)
    save(Image.new("L", (200, 150)), tmp_path / "front.png")
    (tmp_path / "hero.psd").write_bytes(b"a week's retouching")
    (tmp_path / "notes.png").write_bytes(b"not a picture")
    (tmp_path / "link.png").symlink_to("product.png")
    usual = {"product": "product.png", "background": "plate.png", "box": "50,40,130,120"}
    return partial(carecom, "compose", **usual)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "hero.jpg", "layers": "psd"}, "hero.psd: is somebody else's"),
        ({"out": "front.png", "in_front": "front.png"}, "is one of the inputs"),
        ({"out": "link.png"}, "is one of the inputs"),
        (
            {"out": "plate.jpg", "layers": "png", "background": "plate.shadow.png"},
            "one of the inputs",
        ),
        ({"out": "notes.png"}, "is not a picture, so it is not replaced"),
    ],
)
def test_compose_refuses_and_changes_nothing(compose, tmp_path, options, message):
    before = files_under(tmp_path)
    assert message in compose(**options, status=1).err
    assert files_under(tmp_path) == before


def test_compose_replaces_its_own_layers_until_they_are_changed(compose, tmp_path):
    compose(out="new.jpg", layers="psd")
    first = (tmp_path / "new.psd").read_bytes()
    compose(out="new.jpg", layers="psd", reflection=1)
    assert (tmp_path / "new.psd").read_bytes() != first
    (tmp_path / "new.psd").write_bytes(first + b"retouched")
    assert "was changed since" in compose(out="new.jpg", layers="psd", status=1).err


def test_the_demo_leaves_somebodys_picture_alone(carecom, tmp_path):
    mine = save(noise_plate(9, 9), tmp_path / "backgrounds/table.jpg").read_bytes()
    assert "table.jpg: is somebody else's" in carecom("demo", out=tmp_path, status=1).err
    assert (tmp_path / "backgrounds/table.jpg").read_bytes() == mine


def test_weights_replace_only_their_own_kind_for_the_same_product(
    carecom, objects, miniature, tmp_path
):
    finetune = partial(carecom, "finetune", checkpoint="miniature", steps=1, product=objects / "0")
    own, other, old = (tmp_path / f"{name}.safetensors" for name in ("own", "other", "old"))
    checkpoint = shutil.copy(miniature.path, tmp_path / "checkpoint.safetensors")
    with zipfile.ZipFile(released.ARCHIVE) as archive:
        old.write_bytes(archive.read(next(n for n in archive.namelist() if n.endswith("tensors"))))
    finetune(out=own)
    finetune(out=other, product=objects / "1")
    save(noise_plate(9, 9), tmp_path / "plotted.loss.png")
    before = files_under(tmp_path)
    for options, message in (
        ({"out": checkpoint}, "but a CareCom checkpoint, so it is not replaced"),
        ({"out": checkpoint, "whole_unet": True}, "was trained on something else"),
        ({"out": own, "whole_unet": True}, "but a CareCom adapter"),
        ({"out": other}, "was trained on something else"),
        ({"out": old}, "does not say what it was trained on"),
        ({"out": own, "adapter": own}, "is one of the inputs"),
        ({"out": tmp_path / "plotted.safetensors"}, "plotted.loss.png: is somebody else's"),
    ):
        assert message in finetune(**options, status=1).err
    pretrain = partial(carecom, "pretrain", data=objects, checkpoint="miniature", steps=1)
    assert "trained on something else" in pretrain(out=own, status=1).err
    assert "not replaced" in carecom("miniature", out=own, status=1).err
    assert files_under(tmp_path) == before

    finetune(out=own, product=objects / "0/1.jpg", seed=1)  # One photo in common is enough.
    assert own.read_bytes() != before["own.safetensors"]
