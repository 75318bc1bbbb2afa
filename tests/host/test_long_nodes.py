"""Finetuning, catalogue runs, placement and the ablation nodes in the real host."""

import asyncio
import hashlib
from concurrent.futures import ThreadPoolExecutor

import aiohttp
import numpy as np
import psutil
import pytest
from PIL import Image
from safetensors.torch import load_file

from carecom_core.renderers.carecom.model.adapter import Adapter
from carecom_core.renderers.carecom.switches import Switches
from support.host import until
from support.inputs import catalogue, disc, noise_plate, pictures_under
from support.miniature import Scene, drawn_by_the_command


def test_finetuning_twice_between_samples_leaves_the_base_alone(
    host, miniature, carecom, world, tmp_path
):
    digest = hashlib.sha256(miniature.path.read_bytes()).digest()
    scene = Scene(host, precision="fp32")
    graph = scene.graph
    before = graph.show(scene.sample(finish=False))
    expected = graph.run().image(before)
    tuning = {"product": scene.product, "steps": 2, "learning_rate": 0.01, "name": "twice"}
    once = graph.CareComFinetune(model=scene.model, **tuning)
    twice = graph.CareComFinetune(model=once, **tuning)
    shown = [
        graph.CareComSavePicture(image=scene.sample(model=model, finish=False))
        for model in (once, twice)
    ]
    result = graph.run()
    first, second = map(result.image, shown)
    assert np.abs(first - expected).max() > 2
    assert np.abs(second - first).max() > 2
    assert result.image(once).std() > 0  # The loss plot.

    scene = Scene(host, precision="fp32")
    loaded = scene.graph.CareComLoadAdapter(model=scene.model, adapter="twice_2.safetensors")
    reloaded = scene.graph.CareComSavePicture(image=scene.sample(model=loaded, finish=False))
    # An input differs, so that the host's cache cannot answer.
    after = scene.graph.show(scene.sample(finish=False, colour_lock=0.5))
    result = scene.graph.run()
    assert np.array_equal(result.image(after), expected)
    assert np.abs(result.image(reloaded) - second).max() <= 1
    assert hashlib.sha256(miniature.path.read_bytes()).digest() == digest

    adapter = host.output / "carecom_adapters/twice_2.safetensors"
    alone = drawn_by_the_command(carecom, world, tmp_path / "out.png", adapter=adapter)
    assert np.abs(alone - second).max() <= 1


def test_pretrained_calibrators_load_and_start_a_finetune(host, carecom, objects):
    out = host.base / "models/carecom_adapters/stage1.safetensors"
    carecom("pretrain", data=objects, checkpoint="miniature", out=out, steps=3, learning_rate=0.01)
    scene = Scene(host)
    graph = scene.graph
    calibrated = graph.CareComCalibrate(model=scene.model, adapter="stage1.safetensors")
    graph.CareComFinetune(model=calibrated, product=scene.product, steps=1, name="stage2")
    shown = [
        graph.show(scene.sample(model=model, finish=False)) for model in (scene.model, calibrated)
    ]
    assert not np.array_equal(*map(graph.run().image, shown))
    first, second = load_file(out), load_file(host.output / "carecom_adapters/stage2.safetensors")
    key = "calibrators.lrfc.value.weight"
    assert (second[key] - first[key]).abs().max() < 2e-4  # One step at the calibrators' rate.


def test_a_whole_unet_finetune_gives_a_checkpoint_that_loads(host):
    scene = Scene(host)
    tuned = scene.graph.CareComFinetune(
        model=scene.model, product=scene.product, steps=2, whole_unet=True, name="whole"
    )
    direct = scene.graph.show(scene.sample(model=tuned))
    expected = scene.graph.run().image(direct)
    scene = Scene(host, "whole.safetensors")
    shown = scene.graph.show(scene.sample())
    assert np.array_equal(scene.graph.run().image(shown), expected)


def test_a_diverging_finetune_fails_visibly_and_leaves_no_file(host):
    scene = Scene(host)
    scene.graph.CareComFinetune(
        model=scene.model, product=scene.product, steps=20, learning_rate=1e9, name="nan"
    )
    assert "training diverged" in scene.graph.fail().error
    assert not [
        p
        for p in (host.output / "carecom_adapters").iterdir()
        if "nan" in p.name or p.name[0] == "."
    ]


@pytest.mark.parametrize("node", ["finetuning", "sampling"])
def test_cancelling_leaves_nothing_and_the_host_samples_on(host, node):
    scene, log = Scene(host), host.base / "host.log"
    if node == "sampling":
        scene.graph.show(scene.sample(steps=999))
    else:
        scene.graph.CareComFinetune(
            model=scene.model, product=scene.product, steps=99999, name="cancelled"
        )
    prompt = host.queue(scene.graph.nodes)
    until(lambda: ("/999 " if node == "sampling" else "/99999 ") in log.read_text())
    host.post("/interrupt", {})
    assert host.wait(prompt).interrupted
    assert not list(host.output.rglob("*cancelled*")) + list(host.output.rglob("*.partial"))
    scene = Scene(host)
    shown = scene.graph.show(scene.sample(seed=len(node)))
    assert scene.graph.run().image(shown).shape == (88, 88, 3)


def test_a_finetune_takes_the_switches_of_its_widgets_and_of_calibrate(host, miniature):
    scene = Scene(host)
    model = scene.graph.CareComCalibrate(model=scene.model, grfc=False)
    scene.graph.CareComFinetune(
        model=model, product=scene.product, steps=1, name="row", uncalibrated=False
    )
    scene.graph.run()
    adapter = Adapter.load(next(host.output.rglob("row*.safetensors")), miniature)
    assert adapter.switches == Switches(grfc=False, uncalibrated=False)


def test_fifty_runs_leave_the_hosts_memory_flat(host):
    def memory_after(seeds):
        for seed in seeds:
            scene = Scene(host)
            scene.graph.show(scene.sample(seed=seed, steps=1))
            scene.graph.run()
        return psutil.Process(host.process.pid).memory_info().rss

    settled = memory_after(range(5))
    assert memory_after(range(5, 55)) - settled < 40e6


def test_a_cancelled_node_says_so_in_place_of_the_time_left(host):
    scene = Scene(host)
    scene.graph.CareComFinetune(model=scene.model, product=scene.product, steps=88888)

    async def last_words():
        async with aiohttp.ClientSession() as http, http.ws_connect(host.url + "/ws") as socket:
            prompt = host.queue(scene.graph.nodes)
            while b" left" not in (said := await next_text(socket)):
                pass
            host.post("/interrupt", {})
            assert host.wait(prompt).interrupted
            while b" left" in said:
                said = await next_text(socket)
            return said

    async def next_text(socket):
        while not isinstance(data := (await socket.receive(timeout=120)).data, bytes):
            pass
        return data

    with ThreadPoolExecutor(1) as pool:  # Playwright may hold this thread's event loop.
        assert b"cancelled at" in pool.submit(asyncio.run, last_words()).result()


def test_a_cancelled_catalogue_resumes_and_equals_the_commands(host, carecom, tmp_path):
    table = catalogue(host.input / "job", 8, 8, (800, 600))
    graph = host.graph()
    job = graph.CareComCatalogue(products="", backgrounds="", table="job/job.csv", out="job")
    prompt = host.queue(graph.nodes)
    until(lambda: list((host.output / "job").glob("p*/b*.png")))
    host.post("/interrupt", {})
    assert host.wait(prompt).interrupted
    done = len(pictures_under(host.output / "job"))
    assert f"{64 - done} made, {done} already done" in graph.run().text(job)
    carecom("batch", table=table, out=tmp_path)
    assert pictures_under(tmp_path) == pictures_under(host.output / "job")


def test_a_catalogue_places_finetunes_and_draws(host):
    catalogue(host.input / "drawn", 1, 2)
    scene = Scene(host)
    inputs = {
        "model": scene.model,
        "vae": scene.vae,
        "encoder": scene.encoder,
        "renderer": "carecom",
        "steps": 2,
    }
    job = scene.graph.CareComCatalogue(
        products="drawn/products",
        backgrounds="drawn/backgrounds",
        out="drawn",
        finetune_steps=1,
        **inputs,
    )
    assert "2 made" in scene.graph.run().text(job)
    assert len(list((host.output / "drawn/_carecom/adapters").glob("p0-*.safetensors"))) == 1
    assert "2 already done" in scene.graph.run().text(job)


def test_placement_gives_boxes_masks_and_pictures_within_its_constraints(host):
    graph = host.graph()
    view, headline, allowed = (
        graph.image(disc()),
        Image.new("L", (400, 300)),
        Image.new("L", (400, 300)),
    )
    headline.paste(255, (0, 200, 400, 300))
    allowed.paste(255, (100, 0, 400, 300))
    inputs = {
        "background": graph.image(noise_plate(400, 300)),
        "views": view,
        "view_masks": view.out(1),
    }
    found = graph.CareComPredictPlacement(
        **inputs, count=3, max_size=0.25, keep_out=graph.mask(headline), allowed=graph.mask(allowed)
    )
    listed, masks, heat = (
        graph.text(found),
        graph.show_mask(found.out(1)),
        graph.show_mask(found.out(2)),
    )
    made = graph.show(graph.CareComExact(**inputs, box=found))
    result = graph.run()
    (boxes,) = result.json(listed)
    assert [box["score"] for box in boxes] == sorted((box["score"] for box in boxes), reverse=True)
    for box, mask in zip(boxes, result.images(masks), strict=True):
        assert box["x"] >= 100 and box["y"] + box["height"] <= 200
        assert box["width"] == box["height"] <= round(0.25 * 347)
        assert (mask[..., 0] > 0).sum() == box["width"] * box["height"]
    assert len(boxes) == 3
    assert result.image(heat)[210:].max() == 0 < result.image(heat).max()
    for box, image in zip(boxes, result.images(made), strict=True):
        assert image[box["y"] + box["height"] // 2, box["x"] + box["width"] // 2, 0] > 130

    graph.text(
        graph.CareComPredictPlacement(
            **inputs, keep_out=graph.SolidMask(value=1, width=400, height=300)
        )
    )
    assert "no place is left" in graph.fail().error


def test_ablation_nodes_score_trace_and_lay_out(host):
    scene = Scene(host)
    graph = scene.graph
    drawn, truth = scene.sample(steps=10), graph.CareComLoadProducts(path="miniature/truth.png")
    scores = [
        graph.CareComScore(image=image, product=truth, **scene.place)
        for image in (drawn, scene.place["background"])
    ]
    identities = [graph.text(score) for score in scores]
    trace = graph.CareComTrace(**scene.inputs(), truth=truth)
    figures, ssim = graph.text(trace.out(2)), graph.text(scores[1].out(1))
    grid = graph.show(
        graph.CareComGrid(
            **{
                "images.image0": trace,
                "images.image1": trace.out(1),
                "labels.label0": scores[0].out(2),
            }
        )
    )
    result = graph.run()
    assert result.json(identities[0]) > result.json(identities[1]) + 5
    assert result.json(ssim) == pytest.approx(1, abs=1e-3)
    traced = result.json(figures)
    assert [len(by_step) for _, by_step in traced["distances"].values()] == [4, 4]
    assert [sum(block.values()) for block in traced["attention"].values()] == pytest.approx(
        [1, 1], abs=1e-3
    )
    assert result.image(grid).shape[1] == 600
