import math
import random
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from carecom_core.api import Recipe, UserError, read_product
from carecom_core.lab.miniature.showcase import Trial, draw_trials, features
from carecom_core.renderers.carecom.model.adapter import Adapter
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint, save_checkpoint
from carecom_core.renderers.carecom.model.diffusers_model import DiffusersModel
from carecom_core.renderers.carecom.model.tokens import Tokens
from carecom_core.renderers.carecom.switches import TABLE_3
from carecom_core.renderers.carecom.training import objective
from carecom_core.renderers.carecom.training.augmentation import Augmentation
from carecom_core.renderers.carecom.training.finetune import finetune
from carecom_core.renderers.carecom.training.pretrain import pretrain
from carecom_core.renderers.carecom.training.settings import Settings
from carecom_core.renderers.carecom.training.staging import set_in_a_scene
from carecom_core.renderers.carecom.training.subjects import find_subjects
from ftopnet_core.support.loop import Run
from support.commands import carecom_in_two_processes, carecom_process
from support.inputs import files_under, labelled_box, product_of, save


def test_the_two_stages_from_the_command(carecom, objects, miniature, tmp_path):
    first, second = tmp_path / "first.safetensors", tmp_path / "second.safetensors"
    carecom(
        "pretrain", data=objects, checkpoint="miniature", out=first, steps=4, learning_rate=0.01
    )
    carecom(
        "finetune",
        product=objects / "0",
        checkpoint="miniature",
        adapter=first,
        out=second,
        steps=3,
    )
    pretrained, tuned = (Adapter.load(path, miniature) for path in (first, second))
    weights = [
        each.lrfc.value.weight
        for each in (miniature.calibrators(), pretrained.calibrators, tuned.calibrators)
    ]
    assert 0 < (weights[2] - weights[1]).norm() < 0.2 * (weights[1] - weights[0]).norm()
    assert not pretrained.lora
    assert tuned.settings["steps"] == 3 and any(up.any() for _, up in tuned.lora.values())
    assert (tmp_path / "second.loss.png").exists()


def test_a_finetune_of_the_stand_in_moves_its_zero_calibrators(stand_in, tmp_path):
    base = Checkpoint.open(stand_in)
    history = finetune(base, product_of(labelled_box()), tmp_path / "a.safetensors", Settings(1))
    assert history[0].keys() == {"denoising", "global", "local"}
    assert Adapter.load(tmp_path / "a.safetensors", base).calibrators.trained


def test_the_source_option_trains_calibrators_on_the_encoders_last_block(
    carecom, objects, miniature, tmp_path
):
    bare = {
        name: tensor for name, tensor in miniature.read("").items() if "calibrators" not in name
    }
    save_checkpoint(
        path := tmp_path / "bare.safetensors", bare, miniature.architecture.stated, "middle"
    )
    base, values = Checkpoint.open(path), {}
    for source in ("middle", "encoder"):
        out = tmp_path / f"{source}.safetensors"
        carecom("pretrain", data=objects, checkpoint=path, out=out, steps=2, source=source)
        calibrators = Adapter.load(out, base).calibrators
        assert calibrators.source == source
        values[source] = calibrators.lrfc.value.weight
    # The seed and the examples are the same, so only what they read can have differed.
    assert (values["middle"] - values["encoder"]).norm() > 0.1 * values["middle"].norm()


@pytest.mark.parametrize("row", TABLE_3)
def test_a_finetune_trains_only_its_rows_modules_and_is_sampled_as_that_row(
    miniature, world, tmp_path, row
):
    switches, out = TABLE_3[row], tmp_path / "a.safetensors"
    product = read_product(world / "object")
    history = finetune(miniature, product, out, Settings(2, batch_size=3, **vars(switches)))
    adapter, before = Adapter.load(out, miniature), miniature.calibrators()
    for name, term in (("grfc", "global"), ("lrfc", "local")):
        old, new = (getattr(each, name).value.weight for each in (before, adapter.calibrators))
        assert (not torch.equal(old, new)) == (term in history[0]) == getattr(switches, name)

    model, trials = DiffusersModel(miniature), [Trial.of("demo/0", miniature.architecture)]
    tokens = Tokens.of(features(model, [product.views]))
    draw = partial(draw_trials, model, trials, tokens, recipe=Recipe(steps=2))
    model.use(replace(adapter, settings={}))
    as_asked, all_on = draw(switches=switches), draw()
    model.use(adapter)
    assert np.array_equal(draw(), as_asked)
    assert np.array_equal(all_on, as_asked) == (row == "CareCom")


def test_the_command_takes_the_switches_for_a_whole_unet_too(carecom, world, tmp_path):
    out, given = (
        tmp_path / "a.safetensors",
        {"product": world / "object", "checkpoint": "miniature"},
    )
    carecom("finetune", **given, out=out, steps=1, whole_unet=True, no_lrfc=True)
    assert Checkpoint.open(out).switches == TABLE_3["GRFC"]
    neither = {"no_calibrated": True, "no_uncalibrated": True}
    assert "the decoder needs" in carecom("finetune", **given, out=out, **neither, status=1).err


def test_swapping_adapters_restores_the_base_exactly(miniature, world, tmp_path):
    finetune(
        miniature,
        read_product(world / "object"),
        tmp_path / "a.safetensors",
        Settings(2, learning_rate=0.01),
    )
    model = DiffusersModel(miniature)
    states = []
    for adapter in (None, Adapter.load(tmp_path / "a.safetensors", miniature), None):
        model.use(adapter)
        states.append(torch.cat([weight.flatten() for weight in model.denoiser.parameters()]))
    assert torch.equal(states[0], states[2]) and not torch.equal(states[0], states[1])


def test_a_nan_at_step_2_leaves_no_file(miniature, world, tmp_path, monkeypatch):
    real, levels = objective.signal_levels(), iter([1, math.nan])
    monkeypatch.setattr(objective, "signal_levels", lambda: real * next(levels))
    with pytest.raises(UserError, match="diverged at step 2"):
        finetune(miniature, read_product(world / "object"), tmp_path / "a.safetensors", Settings(3))
    assert not list(tmp_path.iterdir())


def test_an_output_that_cannot_or_must_not_be_written_is_refused_first(miniature, world, tmp_path):
    (tmp_path / "file").touch()
    product, endless = read_product(world / "object"), Settings(10**6)
    with pytest.raises(UserError, match="cannot be written"):
        finetune(miniature, product, tmp_path / "file/a.safetensors", endless)
    with pytest.raises(UserError, match="is one of the inputs"):
        finetune(miniature, product, miniature.path, endless)


def test_a_killed_finetune_keeps_the_earlier_adapter(carecom, world, tmp_path):
    out = tmp_path / "a.safetensors"
    product = world / "object"
    carecom("finetune", product=product, checkpoint="miniature", out=out, steps=1)
    earlier = files_under(tmp_path)
    with carecom_process("finetune", product=product, checkpoint="miniature", out=out) as process:
        assert any("finetuning" in line for line in process.stderr)
        process.kill()
    assert files_under(tmp_path) == earlier


def test_resumed_pretraining_equals_an_unbroken_run(miniature, objects, tmp_path):
    def stop(done, total, figures):
        if done == 3:
            raise KeyboardInterrupt

    def train(name, steps=6, **run):
        return pretrain(
            miniature,
            find_subjects(objects)[0],
            tmp_path / f"{name}.safetensors",
            Settings(steps),
            Run(**run),
        )

    history, state = train("unbroken"), tmp_path / "state"
    with pytest.raises(KeyboardInterrupt):
        train("resumed", progress=stop, state_file=state, save_every_s=0)
    with pytest.raises(UserError, match="other settings"):
        train("resumed", steps=7, state_file=state)
    assert train("resumed", state_file=state) == history
    assert sum("validation" in figures for figures in history) == 6
    unbroken, resumed = (
        load_file(tmp_path / f"{name}.safetensors") for name in ("unbroken", "resumed")
    )
    assert all(torch.equal(unbroken[name], resumed[name]) for name in unbroken)


def test_two_processes_pretrain_on_both_their_batches(carecom, objects, tmp_path):
    options = {"data": objects, "checkpoint": "miniature", "steps": 3, "precision": "fp32"}
    carecom_in_two_processes("pretrain", **options, out=tmp_path / "two.safetensors")
    carecom("pretrain", **options, out=tmp_path / "one.safetensors")
    one, two = (torch.load(tmp_path / f"{name}.state")["history"] for name in ("one", "two"))
    # The leader starts on the same batch, but does not learn alone.
    assert two[0] == pytest.approx(one[0], rel=1e-4)
    assert two[-1]["validation"] != pytest.approx(one[-1]["validation"], rel=1e-5)


@pytest.mark.parametrize(
    "mask",
    [
        "masks/7/{subject}/{frame}.jpg.png",
        "data/7/{subject}/masks/{frame}.jpg.png",
        "data/7/{subject}/masks/{frame}.png",
        "data/7/{subject}/images/{frame}_bg_removed.png",
    ],
)
def test_mvimgnets_layouts(objects, tmp_path, mask):
    for source in objects.glob("*/*.jpg"):
        names = {"subject": source.parent.name, "frame": source.stem}
        with Image.open(source) as photo, Image.open(source.with_suffix(".png")) as matte:
            cutout = Image.merge("RGBA", [*photo.split(), matte])
            save(cutout if "bg_removed" in mask else matte, tmp_path / mask.format(**names))
        frames = tmp_path / "data/7/{subject}/images".format(**names)
        frames.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, frames)
    apart = tmp_path / "masks" if mask.startswith("masks") else None
    subjects, _ = find_subjects(tmp_path / "data", apart)
    assert [len(views) for views in subjects] == [3] * 4
    assert np.array_equal(subjects[1][0]().matte, read_product(objects / "1").hero.matte)


@pytest.mark.parametrize(("mirror", "sides"), [(False, {True}), (True, {True, False})])
def test_lettering_is_mirrored_only_on_request(mirror, sides):
    def orange_is_left(seed):
        view = Augmentation(0.5, mirror).perturb(
            product_of(labelled_box()).hero, random.Random(seed)
        )
        orange = (view.pixels[..., 0].astype(int) - view.pixels[..., 2] > 100) & (view.matte > 0)
        return bool(orange.nonzero()[1].mean() < view.pixels.shape[1] / 2)

    assert set(map(orange_is_left, range(8))) == sides


def test_a_bare_view_is_set_into_varied_scenes():
    view = product_of(labelled_box()).hero
    staged = [set_in_a_scene(view, random.Random(seed)) for seed in range(4)]
    assert not view.in_a_scene
    assert np.std([each.pixels[each.matte == 0].mean(axis=0) for each in staged], axis=0).max() > 10
    assert all(each.aspect == pytest.approx(view.aspect, abs=0.01) for each in staged)


def test_the_miniature_can_be_remade(carecom, miniature, tmp_path):
    carecom("miniature", out=tmp_path / "again.safetensors", effort=0)
    assert Checkpoint.open(tmp_path / "again.safetensors").architecture == miniature.architecture
