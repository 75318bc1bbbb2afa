"""The edit models' templates in the real front end, on tiny weights of the real architectures."""

import json
import os

import numpy as np
import pytest
from safetensors.torch import save_file

from support import edit_graphs
from support.edit_graphs import IMAGE, VIEW_1, VIEW_2
from support.host import Link
from support.inputs import ROOT, disc, pictures_under
from support.pages import ready_graph, visiting

KLEIN, QWEN = "8 Edit with FLUX.2 Klein 4B", "9 Edit with Qwen-Image-Edit 2511"
FULL_SIZE = bool(os.environ.get("FULL_SIZE"))
"""Qwen's encoder makes latents of a megapixel, which takes minutes. It gets its VAE only with this."""
SQUARE_BOX = {"x": 500, "y": 300, "width": 260, "height": 260}
MAKE_SMALL = """([standIn, widgets, fullSize]) => {
  for (const node of app.graph.nodes) {
    if (node.type === "CareComCatalogue") node.mode = LiteGraph.ALWAYS;
    if (node.type === "TextEncodeQwenImageEditPlus" && !fullSize)
      node.disconnectInput(node.findInputSlot("vae"));
    for (const widget of node.widgets ?? []) widget.value = widgets[widget.name] ?? widget.value;
  }
  const tiny = app.graph.add(LiteGraph.createNode(standIn));
  ["UNETLoader", "CLIPLoader", "VAELoader"].forEach((type, slot) => {
    const [loader] = app.graph.findNodesByType(type);
    tiny.pos = loader.pos;
    for (const link of loader.outputs[0].links.map(id => app.graph.links.get(id)))
      tiny.connect(slot, app.graph.getNodeById(link.target_id), link.target_slot);
    app.graph.remove(loader);
  });
}"""


@pytest.fixture(scope="module")
def page(host, browser):
    save_file({}, host.base / "models/loras/your_lora.safetensors")
    host.post("/api/settings", {"Comfy.TutorialCompleted": True})
    with visiting(browser, host.url) as opened:
        ready_graph(opened)
        yield opened


def opened(page, name, stand_in, /, **widgets):
    template = json.loads((ROOT / f"workflows/{name}.json").read_text())
    page.evaluate("graph => app.loadGraphData(graph)", template)
    page.evaluate(MAKE_SMALL, [stand_in, widgets, FULL_SIZE])


def node_of(prompt, kind):
    (key,) = (key for key, node in prompt.items() if node["class_type"] == kind)
    return Link([key, 0])


@pytest.mark.parametrize(
    ("name", "stand_in", "widgets"),
    [(KLEIN, "TinyKlein", {}), (QWEN, "TinyQwen", {"steps": 1, "cfg": 1})],
)
def test_a_template_makes_one_picture_and_a_catalogue(host, page, name, stand_in, widgets):
    """Set SCREENSHOTS to a folder to keep a picture of each."""
    opened(page, name, stand_in, resolution=128, out=stand_in, name=stand_in, **widgets)
    with page.expect_response(
        lambda reply: reply.url.endswith("/prompt") and reply.request.method == "POST"
    ) as posted:
        page.evaluate("app.queuePrompt(0)")
    assert not posted.value.json()["node_errors"]
    assert host.wait(posted.value.json()["prompt_id"]).error is None
    assert list(pictures_under(host.output / stand_in)) == ["bottle/table.png"]
    assert list(host.output.glob(f"CareCom/{stand_in}*.png"))
    page.wait_for_function("""app.graph.findNodesByType("CareComCatalogue")
        .some(node => JSON.stringify(app.nodeOutputs[node.id] ?? "").includes("1 made"))""")
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png")


@pytest.mark.parametrize(
    ("name", "stand_in", "widgets"),
    [
        (KLEIN, "TinyKlein", {"resolution": 256}),
        (QWEN, "TinyQwen", {"steps": 1, "resolution": 1024 if FULL_SIZE else 256}),
    ],
)
def test_a_template_draws_what_its_makers_graph_draws(host, page, name, stand_in, widgets):
    opened(page, name, stand_in, **widgets)
    graph, prompt = host.graph(), page.evaluate("async () => (await app.graphToPrompt()).output")
    source, models, ours = (
        node_of(prompt, kind) for kind in ("CareComEditSource", stand_in, "VAEDecode")
    )
    outputs = {"CareComCatalogue", "CareComSavePicture", "CareComStitch"}
    graph.nodes |= {key: node for key, node in prompt.items() if node["class_type"] not in outputs}
    graph.nodes[source[0]]["inputs"] |= {
        "box": graph.PrimitiveBoundingBox(**SQUARE_BOX),
        "views": (square := graph.image(disc())),
        "view_masks": square.out(1),
        "cast_shadow": 0,
        "contact_shadow": 0,
        "seed": 3,
    }
    del graph.nodes[source[0]]["inputs"]["product"]
    pictures = [source.out(each) for each in (IMAGE, VIEW_1, VIEW_2)]
    if name == KLEIN:
        theirs = edit_graphs.klein(graph, models, pictures, seed=3, megapixels=1 / 16)
    else:
        text = max((node["inputs"].get("prompt", "") for node in prompt.values()), key=len)
        theirs = edit_graphs.qwen(graph, models, pictures, seed=3, prompt=text, full_size=FULL_SIZE)
    graph.SaveFloats(image=ours, name="ours")
    graph.SaveFloats(image=theirs, name="theirs")
    graph.run()
    ours, theirs = (np.load(host.output / f"{each}.npy") for each in ("ours", "theirs"))
    assert ours.std() > 0.01
    assert np.abs(ours - theirs).max() < 1e-5
