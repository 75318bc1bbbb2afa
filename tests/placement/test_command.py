import json
from functools import partial

import pytest
import torch
import torchmetrics.image
import torchvision

from carecom_core.api import load_placement
from ftopnet_core import cli
from ftopnet_core.storage import load_ftopnet
from support.inputs import disc, noise_plate, product_of, save


@pytest.fixture
def ftopnet(carecom):
    return partial(carecom, main=cli.main)


def test_one_command_retrains_both_models_on_coco_data_and_resumes(ftopnet, tmp_path):
    images, annotations = [], []
    for n in range(4):
        save(noise_plate(120, 90, n), tmp_path / f"images/{n}.jpg")
        images.append({"id": n, "file_name": f"{n}.jpg", "width": 120, "height": 90})
        polygon = [[20, 30, 60, 30, 40, 60]] if n % 2 else []
        annotations.append(
            {"image_id": n, "category_id": n % 2, "bbox": [20, 30, 40, 30], "segmentation": polygon}
        )
    coco = {
        "images": images,
        "annotations": annotations,
        "categories": [{"id": n, "name": f"thing {n}"} for n in (0, 1)],
    }
    (tmp_path / "own.json").write_text(json.dumps(coco))
    train = partial(
        ftopnet, "train", coco=tmp_path / "own.json", out=tmp_path / "out", size=32, scorer_steps=3
    )
    train(steps=2)
    first = load_ftopnet(tmp_path / "out").state_dict()
    assert "training" not in train(steps=2).err  # Nothing was left to do.
    assert all(
        map(torch.equal, first.values(), load_ftopnet(tmp_path / "out").state_dict().values())
    )
    assert "other settings" in train(steps=3, status=1).err
    placement = load_placement("both", tmp_path / "out")
    assert placement.placer().scorer.classify[1].out_features == 2
    assert placement.find(product_of(disc()), noise_plate(120, 90)).places

    train(steps=2, scorer_steps=0, out=tmp_path / "taught")
    assert [path.name for path in (tmp_path / "taught").glob("*.*")] == ["ftopnet.safetensors"]


class MaskIsLow(torch.nn.Module):
    def forward(self, composites):
        top, bottom = composites[:, 3].chunk(2, dim=1)
        return torch.stack([top.mean((1, 2)), bottom.mean((1, 2))], dim=1)


class RandomFeatures(torch.nn.Module):
    num_features = 4

    def forward(self, pictures):
        return torch.nn.functional.adaptive_avg_pool2d(pictures.mean(1), 2).flatten(1)


@pytest.mark.filterwarnings("ignore")
def test_training_and_the_papers_metrics_on_opas_layout(ftopnet, shared, tmp_path, monkeypatch):
    """Inception's and AlexNet's weights are replaced, so the figures mean nothing."""
    sample, opa = shared / "data/opa/sample", tmp_path / "opa"
    opa.mkdir()
    for name, source in {
        "train_set.csv": "test_set.csv",
        "foreground": "foreground",
        "background": "background",
    }.items():
        (opa / name).symlink_to(sample / source)
    header, *rows = (sample / "test_set.csv").read_text().splitlines()
    (opa / "test_set.csv").write_text(
        "\n".join([header, *[row for row in rows if "_1.jpg" in row][:2]])
    )
    assert (
        "65 rows; 0 left out"
        in ftopnet("train", opa=opa, out=tmp_path / "out", steps=2, size=32).err
    )

    alexnet = torchvision.models.alexnet
    monkeypatch.setattr(torchvision.models, "alexnet", lambda **_: alexnet())
    fid = partial(torchmetrics.image.FrechetInceptionDistance, RandomFeatures())
    monkeypatch.setattr(torchmetrics.image, "FrechetInceptionDistance", fid)
    torch.jit.trace(MaskIsLow(), torch.rand(1, 4, 8, 8)).save(tmp_path / "classifier.pt")
    figures = json.loads(
        ftopnet(
            "evaluate", opa=opa, weights=tmp_path / "out", classifier=tmp_path / "classifier.pt"
        ).out
    )
    assert figures.keys() == {"data", "method", "accuracy", "FID", "LPIPS"}
    assert figures["LPIPS"] > 0


def test_data_in_another_format_is_named(ftopnet, tmp_path):
    (tmp_path / "odd.json").write_text("[]")
    assert (
        "odd.json: is not in COCO's"
        in ftopnet("train", coco=tmp_path / "odd.json", out=tmp_path, status=1).err
    )
