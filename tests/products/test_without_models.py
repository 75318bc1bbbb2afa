"""What happens where the models cannot be had."""

import huggingface_hub
import pytest

from carecom_core.api import UserError, read_product
from carecom_core.products.cutting.cutter import Cutter, loader
from carecom_core.products.cutting.prompts import overlap
from support.inputs import disc, noise_plate, packshot, save


@pytest.fixture
def offline(tmp_path, monkeypatch):
    def no_route(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", no_route)
    return Cutter(loader(tmp_path / "models"), cache_folder=tmp_path / "cache")


@pytest.mark.parametrize("backdrop", [(255, 255, 255), (238, 240, 236), (120, 170, 210)])
@pytest.mark.parametrize(("scale", "suffix"), [(0.6, "png"), (1, "jpg"), (3, "jpg")])
def test_a_packshot_is_keyed_and_flagged(tmp_path, offline, backdrop, scale, suffix):
    image, truth = packshot(backdrop, scale)
    product = read_product(save(image, tmp_path / f"mug.{suffix}", quality=90), cutter=offline)
    matte = product.hero.matte > 127
    label, lid, hole, shadow = (
        matte[int(y * scale), int(x * scale)]
        for x, y in ((260, 330), (260, 135), (430, 320), (430, 490))
    )
    assert (label, lid, hole, shadow) == (True, True, False, False)
    assert overlap(matte, truth) > 0.97
    assert "only keyed" in product.flags[0].message
    assert not (tmp_path / "cache").exists()  # Or the models would not be used when they come.


def test_any_other_photo_names_the_files_and_the_folders(tmp_path, offline):
    with pytest.raises(UserError, match=r"busy\.jpg: has no mask") as raised:
        read_product(save(noise_plate(120, 100), tmp_path / "busy.jpg"), cutter=offline)
    assert (
        "config.json and model.safetensors from https://huggingface.co/facebook/sam-vit-base"
        in str(raised.value)
    )
    for name in ("sam-vit-base", "dinov2-small", "vit_base_patch32_clip_224.openai"):
        assert str(tmp_path / "models" / name) in str(raised.value)


def test_a_transparent_product_needs_none(tmp_path):
    cutter = Cutter(lambda: pytest.fail("it loaded the models"))
    assert not read_product(save(disc(), tmp_path / "p.png"), cutter=cutter).flags
