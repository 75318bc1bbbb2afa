"""The `edit` renderer on a tiny Klein, whose one set of weights serves the host and diffusers."""

import numpy as np
import pytest

from carecom_core import api
from carecom_core.jobs.store import Store
from carecom_core.renderers.contract import Order
from carecom_core.renderers.edit import klein
from support import edit_graphs
from support.commands import carecom_in_two_processes
from support.edit_graphs import IMAGE, SEED, VIEW_1, VIEW_2, WINDOW
from support.inputs import ROOT, catalogue, pictures_under, pixels

PRODUCT, PLATE = ROOT / "samples/products/bottle", ROOT / "samples/backgrounds/table.jpg"
BOX, SMALL = api.Box(500, 250, 700, 600), 160


@pytest.fixture(scope="module")
def in_the_graph(host):
    """What the model drew, and the finished picture."""
    graph = host.graph()
    source = graph.CareComEditSource(
        resolution=SMALL,
        seed=7,
        background=graph.CareComLoadPictures(path="@samples/backgrounds/table.jpg"),
        product=graph.CareComLoadProducts(path="@samples/products/bottle"),
        box=graph.box(*BOX.corners),
        read_plate="never",
    )
    shown = [source.out(each) for each in (IMAGE, VIEW_1, VIEW_2)]
    drawn = edit_graphs.klein(graph, graph.TinyKlein(), shown, source.out(SEED))
    graph.SaveFloats(image=drawn, name="klein")
    saved = graph.CareComSavePicture(
        image=graph.CareComStitch(window=source.out(WINDOW), drawn=drawn)
    )
    picture = graph.run().image(saved)
    return np.load(host.output / "klein.npy")[0], picture


@pytest.fixture(scope="module")
def folder(host, in_the_graph, tmp_path_factory):
    from support.klein_folder import write_klein

    return write_klein(host.output, tmp_path_factory.mktemp("klein"))


def test_the_library_draws_what_the_graph_draws(in_the_graph, folder):
    model = klein.Klein(folder, api.KleinRecipe(precision="fp32"))

    def error(seed):
        order = Order(api.read_product(PRODUCT), api.read_scene(PLATE), BOX, seed)
        return np.abs(model.draw(api.Brief.of(order, resolution=SMALL)) - in_the_graph[0]).max()

    assert error(seed=7) < 1e-4 < 1e-2 < error(seed=8)


def test_the_command_makes_the_graphs_picture(carecom, in_the_graph, folder, tmp_path):
    model = {"renderer": "edit", "checkpoint": folder, "resolution": SMALL, "precision": "fp32"}
    inputs = {"product": PRODUCT, "background": PLATE, "box": BOX, "read_plate": "never", "seed": 7}
    said = carecom("compose", **inputs, **model, out=tmp_path / "a.png")
    assert "flagged" in said.err and "redrew" in said.err  # Random weights draw noise.
    # A graph blends in floats, and the command rounds each of two layers to 8 bits.
    assert np.abs(pixels(tmp_path / "a.png") - in_the_graph[1]).max() <= 2
    assert b"compositeWithTrainedAlgorithmicMedia" in (tmp_path / "a.png").read_bytes()


def test_a_batch_on_two_processes_resumes_and_follows_the_prompt(carecom, folder, tmp_path):
    job = {"table": catalogue(tmp_path, 1, 2), "out": tmp_path / "out", "renderer": "edit"}
    job |= {"checkpoint": folder, "resolution": 128, "steps": 1, "precision": "fp32"}
    carecom_in_two_processes("batch", **job)
    assert len(pictures_under(tmp_path / "out")) == 2
    assert "2 already done" in carecom("batch", **job).out
    assert "2 made" in carecom("batch", **job, prompt="Relight it.").out
    assert Store(tmp_path / "out").record("p0/b0").request.settings["prompt"] == "Relight it."


def test_mistakes_are_named(carecom, tmp_path, monkeypatch):
    inputs = {"product": PRODUCT, "background": PLATE, "box": BOX, "out": tmp_path / "a.png"}

    def refusal(**options):
        return carecom("compose", **inputs, **options, status=1).err

    assert "has no model_index.json" in refusal(renderer="edit", checkpoint=tmp_path)
    assert "--renderer edit" in refusal(prompt="A mug.")
    assert "--renderer carecom" in refusal(renderer="edit", guidance=3)
    monkeypatch.setattr(klein, "version", lambda _: "0.35.2")
    assert "pip install .[edit]" in refusal(renderer="edit")
