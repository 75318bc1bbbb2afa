import json
import os

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file

from carecom_core.renderers.carecom.model.adapter import FORMAT, Adapter
from carecom_core.renderers.carecom.model.architecture import Architecture, Stated
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint, save_checkpoint
from carecom_core.renderers.carecom.model.diffusers_model import DiffusersModel
from ftopnet_core.support.errors import UserError

UNET_INPUT = "model.diffusion_model.input_blocks.0.0.weight"


class Callback:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return os.mkdir, (self.marker,)


def test_bare_wrapped_and_safetensors_forms_are_one_base(miniature, tmp_path):
    tensors = miniature.read("")
    extra = {
        "betas": torch.zeros(1000),
        "cond_stage_model.transformer.vision_model.embeddings.position_ids": torch.arange(17),
    }
    torch.save(tensors, tmp_path / "bare.pth")
    torch.save(
        {"epoch": 1, "global_step": 2, "loops": {}, "state_dict": tensors | extra},
        tmp_path / "wrapped.ckpt",
    )
    save_file(tensors, tmp_path / "plain.safetensors")
    for path in tmp_path.iterdir():
        opened = Checkpoint.open(path)
        assert (opened.shapes, opened.fingerprint) == (miniature.shapes, miniature.fingerprint)


def test_pickled_code_is_never_run(tmp_path):
    torch.save(
        {"state_dict": {}, "callbacks": Callback(str(tmp_path / "ran"))}, tmp_path / "sly.pth"
    )
    with pytest.raises(UserError, match=r"sly\.pth: holds pickled objects"):
        Checkpoint.open(tmp_path / "sly.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "save"), [("cut.pth", torch.save), ("cut.safetensors", save_file)]
)
def test_a_truncated_checkpoint(miniature, tmp_path, name, save):
    save(miniature.read(""), tmp_path / name)
    os.truncate(tmp_path / name, 5_000_000)
    with pytest.raises(UserError, match=f"{name}: is cut short"):
        Checkpoint.open(tmp_path / name)


@pytest.mark.parametrize(
    ("channels", "lacks"), [(4, "a UNet with 9 input channels"), (9, "the CLIP vision tower")]
)
def test_stable_diffusion_is_refused_by_what_it_lacks(tmp_path, channels, lacks):
    names = (
        "first_stage_model.quant_conv.bias",
        "cond_stage_model.transformer.text_model.final_layer_norm.bias",
    )
    save_file(
        {UNET_INPUT: torch.zeros(320, channels, 3, 3)} | {name: torch.zeros(8) for name in names},
        tmp_path / "sd.safetensors",
    )
    with pytest.raises(UserError, match=f"not an ObjectStitch checkpoint: it lacks {lacks}"):
        Checkpoint.open(tmp_path / "sd.safetensors")


def test_loading_is_strict(miniature, tmp_path):
    tensors = miniature.read("")
    del tensors["model.diffusion_model.out.2.bias"]
    save_checkpoint(
        tmp_path / "short.safetensors", tensors, miniature.architecture.stated, "middle"
    )
    with pytest.raises(UserError, match=r"out\.2\.bias is missing"):
        DiffusersModel(Checkpoint.open(tmp_path / "short.safetensors"))


def test_sizes_come_from_the_shapes(shared):
    found = Architecture.of(
        json.loads((shared / "objectstitch/tensors-full.json").read_text()), Stated()
    )
    assert (found.unet_widths, found.tower_layers, found.reference_size) == (
        (320, 640, 1280, 1280),
        24,
        224,
    )


def test_an_adapter_for_another_base_is_refused_by_name(miniature, stand_in, tmp_path):
    Adapter(miniature.calibrators(), {}, {}).save(tmp_path / "mug.safetensors", miniature)
    with pytest.raises(
        UserError, match=r"mug\.safetensors: was trained on miniature.* does not fit small\.pth"
    ):
        Adapter.load(tmp_path / "mug.safetensors", Checkpoint.open(stand_in))


def test_a_damaged_or_later_adapter_is_explained(miniature, tmp_path):
    path = tmp_path / "mug.safetensors"
    Adapter(miniature.calibrators(), {}, {}).save(path, miniature)
    path.write_bytes(path.read_bytes().replace(b'"format_version":"1"', b'"format_version":"2"'))
    with pytest.raises(UserError, match="format version 2"):
        Adapter.load(path, miniature)
    os.truncate(path, 1000)
    with pytest.raises(UserError, match=r"mug\.safetensors: is damaged"):
        Adapter.load(path, miniature)


JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=5), inner),
    max_leaves=5,
)


@given(st.text(max_size=3) | st.just("1"), st.text(max_size=9) | JSON.map(json.dumps))
def test_any_metadata_gives_settings_or_a_users_error(version, text):
    try:
        settings = FORMAT.settings(
            {"kind": FORMAT.kind, "format_version": version, "settings": text}
        )
    except UserError:
        return
    assert settings == json.loads(text)
