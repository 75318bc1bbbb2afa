"""The editor, the loaders and the review page in the real front end."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from carecom_core.jobs.store import Store
from carecom_core.web.review_routes import page_address
from support.host import MINIATURE, free_port, running_host, until
from support.inputs import ROOT, catalogue, disc, flat_plate, pixels, save
from support.jobs import box_of, sheet
from support.pages import Editor, press, ready_graph, visiting

TABLE = ROOT / "samples/backgrounds/table.jpg"


def template(page, number):
    (path,) = (ROOT / "workflows").glob(f"{number} *.json")
    ready_graph(page)
    page.evaluate("graph => app.loadGraphData(graph)", json.loads(path.read_text()))


def upload(page, group, label, files):
    with page.expect_file_chooser() as chooser:
        press(group, label)
    chooser.value.set_files(files)


def run(host, page):
    with page.expect_response(
        lambda reply: reply.url.endswith("/prompt") and reply.request.post_data
    ) as sent:
        page.get_by_test_id("queue-button").click()
    result = host.wait(sent.value.json()["prompt_id"])
    assert result.error is None
    return result


def red_bounds(path):
    red = pixels(path) @ [1, -3, 0] > 40
    rows, columns = np.nonzero(red)
    return np.array([columns.min(), rows.min(), columns.max(), rows.max()]) / np.tile(
        red.shape[::-1], 2
    )


@pytest.mark.parametrize("rendering", ["classic", "new"])
def test_the_first_template_from_upload_to_a_picture_that_reopens(
    host, browser, tmp_path, rendering
):
    settings = {"Comfy.TutorialCompleted": True, "Comfy.VueNodes.Enabled": rendering == "new"}
    host.post("/api/settings", settings)
    ball, plate = (
        save(disc((400, 400)), tmp_path / f"{rendering} ball.png"),
        tmp_path / f"{rendering}.jpg",
    )
    shutil.copy(TABLE, plate)
    with visiting(browser, host.url) as page:
        template(page, 1)
        for index, file in enumerate([ball, plate]):
            upload(
                page,
                group := page.get_by_role("group", name="path").nth(index),
                "Upload files",
                file,
            )
            expect(group.get_by_alt_text(file.name)).to_be_visible()
        press(page, "Open the editor")
        editor = Editor(page)
        editor.stand_at([0.45, 0.9])
        editor.key("Shift+ArrowLeft")
        editor.key("Control+z")
        shown = editor.corners()
        assert [editor.middle("product")[0], shown[3]] == pytest.approx([0.45, 0.9], abs=0.004)
        (saved,) = run(host, page).paths(["5"])
        assert red_bounds(saved) == pytest.approx(shown, abs=0.01)
        note = page.get_by_text(f"CareCom/{saved.name}", exact=True)
        expect(note).to_be_visible()

        tabs = page.locator(".workflow-tabs .workflow-label")
        tabs.first.click()
        expect(note).to_be_hidden()
        tabs.last.click()
        expect(note).to_be_visible()
        assert Editor(page).corners() == pytest.approx(shown, abs=0.003)

    with visiting(browser, host.url) as page:
        ready_graph(page)
        page.locator("#comfy-file-input").set_input_files(saved)
        press(page, "Open the editor")
        assert Editor(page).corners() == pytest.approx(shown, abs=0.003)
        press(page, "For every product on this plate")
        stage = host.input / f"{rendering}.stage.json"
        (spot,) = json.loads(until(lambda: stage.exists() and stage.read_text()))["spots"]
        assert spot["at"] == pytest.approx([0.45, 0.9], abs=0.004)
    host.post("/api/settings", {"Comfy.VueNodes.Enabled": False})


def test_a_catalogue_is_reviewed_and_remade_across_a_restart(host_folder, browser, tmp_path):
    catalogue(tmp_path, 2, 1, (400, 300))
    base, port = tmp_path / "host", free_port()
    out = base / "output/catalogue"
    with visiting(browser, "about:blank") as graph:
        with running_host(base, port=port) as host:
            host.post("/api/settings", {"Comfy.TutorialCompleted": True})
            graph.goto(host.url)
            template(graph, 4)
            for name in ("products", "backgrounds"):
                upload(
                    graph, group := graph.get_by_role("group", name=name), "Folder", tmp_path / name
                )
                expect(group.locator(f"img[alt^={name}]").first).to_be_visible()
            run(host, graph)
            with graph.expect_popup() as popup:
                press(graph, "Review and deliver")
            page = popup.value
            press(page.locator("figure").first, "Edit")
            Editor(page).stand_at([0.7, 0.8])
            history = host.get("/history").json()
        assert len(history) == 1

        with running_host(base, "--disable-metadata", port=port) as host:
            press(page, "Save for this picture")
            until(lambda: page.wait_for_timeout(50) or Store(out).record("p0/b0").request.box)
            assert box_of(out, "p0/b0")[3] == pytest.approx(240, abs=3)
            assert not host.get(page_address("../input")).ok
            assert not host.get("/carecom/thumbnail?path=../host.log").ok

            nodes = host.graph()
            saved = nodes.CareComSavePicture(image=nodes.image(flat_plate(40, 30)))
            assert "prompt" not in Image.open(nodes.run().paths(saved)[0]).info


def test_the_page_remakes_with_the_nodes_own_model_and_look(host):
    graph, out = host.graph(), host.output / "drawn"
    (host.input / "drawn.csv").write_text(
        'product,background,box\nminiature/object,miniature/table.png,"28,24,38,42"'
    )
    model = graph.CareComLoadModel(checkpoint=MINIATURE)
    links = {"model": model, "vae": model.out(1), "encoder": model.out(2)}
    graph.CareComCatalogue(
        products="",
        backgrounds="",
        table="drawn.csv",
        out="drawn",
        renderer="carecom",
        steps=2,
        detail_back=0.5,
        **links,
    )
    graph.run()
    before, api = Store(out).record("object/table"), page_address("drawn") + "_carecom/api/"
    verdict = {
        "picture": "object/table",
        "shown": sheet(out)["object/table"]["drawing"],
        "verdict": "reject",
    }
    assert host.post(api + "verdict", verdict).ok
    assert host.post(api + "remake", {"pictures": ["object/table"]}).json() == {}
    after = Store(out).record("object/table").request
    assert after.seed != before.request.seed and after.settings == before.request.settings
    assert after.settings["detail_back"] == 0.5
