"""Every shipped workflow, opened and queued in the real front end."""

import json
import os

import pytest
from safetensors.torch import save_file

from support import released
from support.host import MINIATURE
from support.inputs import ROOT, pixels

WORKFLOWS = sorted((ROOT / "workflows").glob("*.json"))
GRAPHS = {
    path.stem: json.loads(text)
    for path in WORKFLOWS
    if "CareComEditSource" not in (text := path.read_text())  # test_edit_templates.py runs those.
}
GRAPHS |= {f"{n}, as released": g for n, g in released.workflows().items() if g != GRAPHS.get(n)}

MISSING = (
    "() => app.graph.nodes.filter(n => !LiteGraph.registered_node_types[n.type]).map(n => n.type)"
)
MAKE_SMALL = """([miniature, out]) => {
  const small = {checkpoint: miniature, resolution: 64, steps: 3, out};
  for (const widget of app.graph.nodes.flatMap(node => node.widgets ?? []))
    widget.value = small[widget.name] ?? widget.value;
  for (const loader of app.graph.findNodesByType("CheckpointLoaderSimple")) {
    const standIn = app.graph.add(LiteGraph.createNode("ForeignModel"));
    standIn.pos = loader.pos;
    loader.outputs.forEach((output, slot) => {
      for (const link of output.links.map(id => app.graph.links.get(id)))
        standIn.connect(slot, app.graph.getNodeById(link.target_id), link.target_slot);
    });
    app.graph.remove(loader);
  }
}"""


@pytest.fixture(scope="module")
def page(host, browser):
    save_file({}, host.base / "models/loras/your_lora.safetensors")
    for name in ("ObjectStitch.pth", "sd-v1-5-inpainting.safetensors"):
        (host.base / "models/checkpoints" / name).touch()
    host.post("/api/settings", {"Comfy.TutorialCompleted": True})
    page = browser.new_page(viewport={"width": 1900, "height": 1000})
    page.set_default_timeout(180_000)
    page.goto(host.url)
    page.wait_for_function("window.app?.extensionManager?.workflow.activeWorkflow")
    yield page
    page.close()


@pytest.mark.parametrize("name", GRAPHS)
def test_a_workflow_opens_and_runs(host, page, name):
    """Set SCREENSHOTS to a folder to keep a picture of each."""
    page.evaluate("graph => app.loadGraphData(graph)", GRAPHS[name])
    assert page.evaluate(MISSING) == []
    page.evaluate(MAKE_SMALL, [MINIATURE, name])
    before = set(host.output.rglob("*.png"))
    with page.expect_response(
        lambda reply: reply.request.method == "POST" and reply.url.endswith("/prompt")
    ) as posted:
        page.evaluate("app.queuePrompt(0)")
    assert not posted.value.json()["node_errors"]
    assert host.wait(posted.value.json()["prompt_id"]).error is None

    made, table = (
        list(map(pixels, set(host.output.rglob("*.png")) - before)),
        pixels(ROOT / "samples/backgrounds/table.jpg"),
    )
    if "miniature" in name:
        assert len(made) == (3 if "as released" in name else 1 + 2 * 4)  # Two plots for each case.
    else:
        # A model may shade all of its window, which is at most five eighths of this plate.
        assert any(0.003 < (picture != table).any(axis=2).mean() < 0.63 for picture in made)
    if folder := os.environ.get("SCREENSHOTS"):
        page.wait_for_timeout(1500)
        page.screenshot(path=f"{folder}/{name}.png")


def test_a_small_learning_rate_is_sent_as_typed(page):
    page.evaluate("graph => app.loadGraphData(graph)", GRAPHS["3 Finetune then composite"])
    sent = page.evaluate("""async () => {
      const [node] = app.graph.findNodesByType("CareComFinetune");
      const widget = node.widgets.find(each => each.name === "learning_rate");
      widget.setValue(0.000004, {e: {}, node, canvas: app.canvas});
      return (await app.graphToPrompt()).output[node.id].inputs.learning_rate;
    }""")
    assert sent == 0.000004


def test_the_template_browser_lists_them_with_thumbnails(host):
    assert sorted(host.get("/workflow_templates").json()["ComfyUI-CareCom"]) == [
        p.stem for p in WORKFLOWS
    ]
    assert len(WORKFLOWS) >= 7
    for path in WORKFLOWS:
        for suffix in ("json", "jpg"):
            assert host.get(f"/api/workflow_templates/ComfyUI-CareCom/{path.stem}.{suffix}").ok


def test_every_node_has_a_help_page_that_names_its_inputs(host):
    for name, node in host.info.items():
        if name.startswith("CareCom"):
            reply = host.get(f"/extensions/ComfyUI-CareCom/docs/{name}.md")
            inputs = [*node["input"]["required"], *node["input"].get("optional", {})]
            assert [each for each in inputs if f"`{each}`" not in reply.text] == [], name
