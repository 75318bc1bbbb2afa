"""The two renderers in the real host, and beside the command."""

import shutil

import numpy as np
import pytest
import torch
from PIL import Image, ImageFilter
from safetensors.torch import load_file, save_file

from carecom_core.imaging.box import Box
from carecom_core.imaging.files import convert, read_picture, write_picture
from carecom_core.imaging.picture import Picture
from carecom_core.renderers.carecom.switches import TABLE_3
from support.inputs import RED, disc, labelled_box, noise_plate, pixels, save
from support.miniature import Scene, drawn_by_the_command, untrained_copy


def test_exact_equals_the_command_and_keeps_the_background(host, carecom, tmp_path):
    product = save(labelled_box(), tmp_path / "product.png")
    plate = noise_plate(3841, 2161)
    background = save(plate, host.input / "4k.png", compress_level=0)
    graph = host.graph()
    loaded = graph.image(labelled_box())
    made = graph.CareComExact(
        background=graph.LoadImage(image="4k.png"),
        views=loaded,
        view_masks=loaded.out(1),
        box=graph.box(3541, 1661, 3841, 2161),
        read_plate="never",
    )
    saved, mask = graph.CareComSavePicture(image=made), graph.show_mask(made.out(1))
    result = graph.run()
    carecom(
        "compose",
        product=product,
        background=background,
        box="3541,1661,3841,2161",
        read_plate="never",
        out=tmp_path / "out.png",
    )

    image, untouched = result.image(saved), result.image(mask)[..., 0] == 0
    assert np.array_equal(image[untouched], plate.pixels[untouched])
    assert 100_000 < (~untouched).sum() < 400_000
    assert np.abs(image - pixels(tmp_path / "out.png")).max() <= 1


@pytest.mark.parametrize(
    ("sampler", "recipe"), [("dpmpp_2m", "tuned"), ("authors' ddim", "authors")]
)
def test_the_host_and_diffusers_draw_the_same_picture(
    host, carecom, world, tmp_path, sampler, recipe
):
    scene = Scene(host, precision="fp32")
    saved = scene.graph.CareComSavePicture(
        image=scene.sample(steps=6, seed=7, finish=False, sampler_name=sampler)
    )
    in_host = scene.graph.run().image(saved)
    alone = drawn_by_the_command(
        carecom, world, tmp_path / "out.png", steps=6, seed=7, recipe=recipe
    )
    assert np.abs(in_host - pixels(world / "table.png")).max() > 50
    assert np.abs(in_host - alone).max() <= 1


def test_the_stock_ksampler_with_our_steps_equals_our_sampler(host):
    scene = Scene(host, precision="fp32")
    graph = scene.graph
    ours = graph.show(scene.sample(finish=False, fit_box=False, seed=3))
    stock = graph.show(scene.stock(seed=3))
    result = graph.run()
    assert np.abs(result.image(ours) - result.image(stock)).max() <= 1


def test_the_stock_lora_loader_changes_the_picture(host, miniature):
    layer = "middle_block.1.transformer_blocks.0.attn2.to_v"
    rows, columns = miniature.shapes[f"model.diffusion_model.{layer}.weight"]
    name, generator = f"lora_unet_{layer.replace('.', '_')}", torch.Generator().manual_seed(0)
    shapes = {"lora_up": (rows, 2), "lora_down": (2, columns)}
    lora = {
        f"{name}.{part}.weight": torch.randn(shape, generator=generator)
        for part, shape in shapes.items()
    }
    save_file(lora, host.base / "models/loras/random.safetensors")
    scene = Scene(host)
    graph = scene.graph
    patched = graph.LoraLoaderModelOnly(model=scene.model, lora_name="random.safetensors")
    shown = [graph.show(scene.stock(model=model)) for model in (scene.model, patched)]
    plain, changed = map(graph.run().image, shown)
    assert np.abs(plain - changed).mean() > 0.5


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_reduced_precision_runs_with_fp32_calibrators(host, precision):
    pictures = []
    for each in ("fp32", precision):
        scene = Scene(host, precision=each)
        shown = scene.graph.show(scene.sample(finish=False))
        pictures.append(scene.graph.run().image(shown))
    assert 0 < np.abs(pictures[0] - pictures[1]).mean() < 2


@pytest.mark.parametrize("kinds", [{}, {"use_local": False}, {"use_global": False}])
def test_zero_calibrators_change_nothing_and_say_so(host, miniature, kinds):
    untrained_copy(miniature, host.base / "models/checkpoints/untrained.safetensors")
    scene = Scene(host, "untrained.safetensors", "fp32", **kinds)
    graph = scene.graph
    rows = [
        graph.CareComCalibrate(model=scene.model, **vars(switches)) for switches in TABLE_3.values()
    ]
    saved = [graph.SaveLatent(samples=scene.latent(model=row, steps=1)) for row in rows]
    report = graph.text(rows[-1].out(1))
    result = graph.run()
    first, *others = (
        load_file(host.output / entry["subfolder"] / entry["filename"])["latent_tensor"]
        for link in saved
        for entry in result.outputs[link[0]]["latents"]
    )
    assert max(float((other - first).norm() / first.norm()) for other in others) < 1e-5
    assert "untrained" in result.text(report)


def test_trained_calibrators_make_every_row_differ_and_leave_the_model_alone(host):
    scene = Scene(host, precision="fp32")
    graph = scene.graph
    rows = [
        graph.CareComCalibrate(model=scene.model, **vars(switches)) for switches in TABLE_3.values()
    ]
    shown = [graph.show(scene.sample(model=model, finish=False)) for model in (*rows, scene.model)]
    *pictures, unpatched = map(graph.run().image, shown)
    assert len({picture.tobytes() for picture in pictures}) == 5
    assert np.array_equal(unpatched, pictures[-1])


def test_the_same_seed_repeats_after_everything_is_unloaded(host):
    def draw(seed):
        scene = Scene(host)
        shown = scene.graph.show(scene.sample(seed=seed, sampler_name="euler_ancestral"))
        return scene.graph.run().image(shown)

    first, other = draw(1), draw(2)
    host.post("/free", {"unload_models": True, "free_memory": True})
    assert np.array_equal(draw(1), first)
    assert not np.array_equal(other, first)


def test_the_stand_in_runs_at_512_pixels_from_its_pickle(host, stand_in):
    shutil.copy(stand_in, host.base / "models/checkpoints/small.pth")
    scene = Scene(host, "small.pth")
    made = scene.sample(steps=1, finish=False)
    shown, mask = scene.graph.CareComSavePicture(image=made), scene.graph.show_mask(made.out(1))
    result = scene.graph.run()
    changed = (result.image(shown) != pixels(host.input / "miniature/table.png")).any(axis=2)
    assert changed.any()
    assert not changed[result.image(mask)[..., 0] == 0].any()


def test_another_kind_of_model_is_refused(host):
    scene = Scene(host)
    scene.graph.show(scene.sample(model=scene.graph.ForeignModel()))
    assert "(SD15) lacks ObjectStitch's reference input" in scene.graph.fail().error


def test_load_and_save_keep_depth_profile_and_layers(host, wide_profile):
    plate = Picture(noise_plate(200, 150, dtype=np.uint16).pixels, profile=wide_profile)
    write_picture(host.input / "deep.tif", plate)
    graph = host.graph()
    loaded, view = graph.CareComLoadPictures(path="deep.tif"), graph.image(disc())
    made = graph.CareComExact(
        background=loaded,
        colour=loaded.out(2),
        views=view,
        view_masks=view.out(1),
        box=graph.box(50, 40, 130, 120),
        match=0,
        read_plate="never",
    )
    saved = graph.CareComSavePicture(
        image=made, colour=loaded.out(2), layers=made.out(2), name="deep"
    )
    parts = graph.CareComSplitLayers(layers=made.out(2))
    shown = (
        graph.show(parts),
        graph.show_mask(parts.out(1)),
        graph.show_mask(parts.out(2)),
        graph.show(made),
    )
    result = graph.run()

    (path,) = result.paths(saved)
    picture = read_picture(path)
    assert picture.profile == wide_profile
    assert np.array_equal(picture.pixels[:10], plate.pixels[:10])
    assert np.abs(convert(picture, None).pixels[80, 90] / 257 - RED).max() < 1.5
    assert all(
        path.with_name(f"deep.{part}.png").exists() for part in ("product", "shadow", "mask")
    )
    product, alpha, shadow, whole = (result.image(link) / 255 for link in shown)
    rebuilt = plate.pixels / 65535 * (1 - shadow) * (1 - alpha) + product * alpha
    assert np.abs(rebuilt - whole).max() < 3 / 255  # The host's preview truncates each of the four.


def test_finishing_nodes_repair_a_picture_from_any_model(host):
    truth = noise_plate(8, 8).pixels
    truth = Image.fromarray(truth // 4 + 150).resize((500, 500), Image.Resampling.BICUBIC)
    plate, label = truth.copy(), labelled_box()
    truth.paste(label, (110, 50), label)
    drawn = np.array(truth.filter(ImageFilter.GaussianBlur(2.5))) * [1.05, 1.0, 0.85]
    inside = Box(120, 60, 380, 440).mask((500, 500))[..., None] > 0
    drawn = np.where(inside, drawn, plate).astype(np.uint8)
    graph = host.graph()
    view = graph.image(label)
    product = graph.CareComAddViews(views=view, view_masks=view.out(1))
    back = graph.CareComBackgroundBack(
        image=graph.image(Picture(drawn)),
        background=graph.image(plate),
        product=product,
        box=graph.box(120, 60, 380, 440),
    )
    sharp = graph.CareComDetailBack(image=back, product_mask=back.out(4), product=product)
    shown = graph.show(
        graph.CareComColourLock(image=sharp, product_mask=back.out(4), product=product)
    )
    errors = [
        np.abs(image - np.array(truth, int)).mean() for image in (drawn, graph.run().image(shown))
    ]
    assert errors[1] < 0.6 * errors[0]
