"""`carecom review`, in Chromium."""

import json
import os
import shutil
import zipfile

import pytest
import requests
from playwright.sync_api import expect

from carecom_core.editing.edit import Edit
from carecom_core.jobs.running import reporting
from carecom_core.jobs.store import Store
from carecom_core.scene.stage import Stage
from ftopnet_core.profile import Profile
from ftopnet_core.reading.surfaces import Surface
from support.host import free_port, until
from support.inputs import ROOT, catalogue, disc, pictures_under, pixels, save
from support.jobs import box_of, sheet
from support.pages import Editor, press, reviewing, visiting

AS_A_USER = ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []
"""Root could write into a read-only folder."""


@pytest.fixture
def job(carecom, tmp_path):
    """A bottle of 20 cm and a ball of 10 on the sample table. It returns the batch's options."""
    shutil.copytree(ROOT / "samples/products", tmp_path / "products")
    shutil.copytree(ROOT / "samples/backgrounds", tmp_path / "plates")
    save(disc((300, 300)), tmp_path / "products/<i>ball.png")
    (tmp_path / "products/products.csv").write_text("product,height_cm\nbottle,20\n<i>ball,10")
    spot = {"at": [0.5, 0.7], "frame_height_cm": 60}
    (tmp_path / "plates/table.stage.json").write_text(json.dumps({"spots": [spot]}))
    folders = {"products": tmp_path / "products", "backgrounds": tmp_path / "plates"}
    carecom("batch", **folders, out=tmp_path / "out")
    return folders | {"out": tmp_path / "out"}


def card(page, product):
    return page.locator("section", has_text=product)


def edit(page, product):
    press(card(page, product), "Edit")
    return Editor(page)


def remade(page):
    expect(page.locator("#editing")).to_have_count(0)
    until(lambda: not any(entry["due"] for entry in state(page)["entries"]))


def state(page):
    return page.evaluate("fetch('_carecom/api/state').then(reply => reply.json())")


def test_every_gesture_reaches_the_picture_and_outlives_a_rerun(browser, carecom, job):
    out, before = job["out"], pictures_under(job["out"])
    with reviewing(out) as address, visiting(browser, address) as page:
        editor = edit(page, "bottle")
        start = editor.corners()
        editor.stand_at([0.5, 0.92])
        near = editor.corners()
        assert near[3] - near[1] > 1.1 * (start[3] - start[1])
        editor.key("Control+z")
        assert editor.corners() == pytest.approx(start, abs=0.002)

        editor.stand_at([0.3, 0.66])
        x1, y1, x2, y2 = editor.corners()
        editor.drag(editor.middle("corner"), [x1, y1 - (y2 - y1) / 2])
        assert editor.corners()[[1, 3]] == pytest.approx([y1 - (y2 - y1) / 2, y2], abs=0.03)
        editor.key("Shift+ArrowLeft")
        assert editor.middle("product")[0] == pytest.approx((x1 + x2) / 2 - 0.01, abs=0.002)
        press(editor.root, "2.png")
        editor.drag(editor.middle("shadow"), [0.05, y2])
        press(editor.root, "Keep out")
        editor.drag([0.7, 0.1], [0.9, 0.1], [0.9, 0.3], [0.7, 0.3])
        press(editor.root, "In front")
        editor.click([0.2, 0.5])  # The vase.
        expect(editor.root.locator("[data-part=in_front]")).to_have_count(1)
        press(editor.root, "Move")
        editor.stand_at([0.25, 0.6])
        shown = editor.corners() * ([1280, 800] * 2)
        press(page, "Save for this picture")
        remade(page)

    choice = Store(out).decision("bottle/table").choice
    assert box_of(out, "bottle/table") == pytest.approx(shown, abs=3)
    assert choice.view == "2.png" and len(choice.touches.keep_out) == 1
    assert choice.light.shadow_direction == pytest.approx(-90, abs=3)
    changed = (pixels(out / "bottle/table.png") != pixels(job["backgrounds"] / "table.jpg")).any(2)
    assert changed[400, 385] and not changed[400, 320]  # Beside the vase, and on it.
    assert pictures_under(out)["<i>ball/table.png"] == before["<i>ball/table.png"]
    assert "2 already done" in carecom("batch", **job).out


def test_one_drag_places_every_product_and_a_failed_save_loses_nothing(browser, job):
    out, plates, port = job["out"], job["backgrounds"], free_port()
    with visiting(browser, "about:blank") as page:
        with reviewing(out, *AS_A_USER, port=port) as address:
            page.goto(address)
            editor = edit(page, "bottle")
            editor.stand_at([0.4, 0.9])
            plates.chmod(0o555)
            press(page, "Save for every product on this plate")
            expect(editor.root.get_by_role("status")).to_contain_text("cannot be written")
            plates.chmod(0o755)
        press(page, "Save for every product on this plate")
        expect(editor.root.get_by_role("status")).to_contain_text("nothing was saved")
        with reviewing(out, port=port):
            press(page, "Save for every product on this plate")
            remade(page)
    bottle, ball = (box_of(out, f"{name}/table") for name in ("bottle", "<i>ball"))
    assert bottle[3] == ball[3] == pytest.approx(720, abs=4)
    assert bottle[3] - bottle[1] == pytest.approx(2 * (ball[3] - ball[1]), abs=2)


def test_verdicts_by_key_agree_in_two_tabs_and_lead_to_a_delivery(browser, job, tmp_path):
    out, before = job["out"], pictures_under(job["out"])
    with reviewing(out) as address, visiting(browser, address) as page:
        (other := page.context.new_page()).goto(address)
        page.locator("figure img").first.click()
        for key in ("a", "r"):
            page.keyboard.press(key)
        page.keyboard.press("ArrowLeft")
        expect(page.locator("#viewer p")).to_contain_text("1 of 2: <i>ball on table")
        page.keyboard.press("Escape")
        expect(other.locator("#summary")).to_contain_text("1 approved, 1 rejected")
        until(lambda: sheet(out)["<i>ball/table"]["approved"])

        press(card(other, "bottle"), "Reject")  # Takes it back.
        expect(page.get_by_role("button", name="Remake")).to_be_disabled()
        assert Store(out).decision("bottle/table").choice.seed is None
        page.reload()
        press(card(page, "bottle"), "Reject")
        press(page, "Remake 1")
        remade(page)
        assert Store(out).record("bottle/table").rejections == 1
        assert pictures_under(out)["<i>ball/table.png"] == before["<i>ball/table.png"]

        page.get_by_label("Verdict").select_option("approved")
        expect(page.locator("h2")).to_have_text(["<i>ball"])
        press(page, "Cut-outs")
        expect(page.locator("figure.cutout")).to_have_count(1)
        with reporting(Store(out)) as report:
            report(3, 8)
            expect(page.locator("#activity")).to_have_text("Drawing: 3 of 8")
        expect(page.locator("#activity")).to_be_empty()

        press(page, "Deliver…")
        page.get_by_label("1:1").check()
        with page.expect_download() as download:
            press(page, "Export zip")
        names = zipfile.ZipFile(download.value.path()).namelist()
    assert {"index.html", "<i>ball/table.png", "<i>ball/table.1-1.png"} < set(names)
    assert not [name for name in names if "bottle" in name]


def test_one_click_approves_what_is_shown_and_a_delivery_waits_for_it(browser, carecom, tmp_path):
    carecom("batch", table=catalogue(tmp_path, 2, 2), out=(out := tmp_path / "out"))
    with reviewing(out) as address, visiting(browser, address) as page:
        page.get_by_label("Product").select_option("p1")
        with Store(out).lock:  # So the verdicts are still on their way.
            press(page, "Approve these 2")
            press(page, "Deliver…")
            press(page, "Export zip")
        expect(page.get_by_role("link", name="out delivery.zip")).to_be_visible()
    names = zipfile.ZipFile(tmp_path / "out delivery.zip").namelist()
    assert [name for name in names if name.endswith(".png")] == ["p1/b0.png", "p1/b1.png"]


def test_a_second_variant_gives_the_stage_a_second_spot():
    profile, stage = Profile(20, "standing", Surface.TABLE, 1), Stage()
    for variant, left in (1, 0.1), (2, 0.5), (1, 0.2):
        box = left, 0.4, left + 0.2, 0.8
        stage = Edit(box=box).for_every_product(stage, box, profile, variant)
    assert [spot.at for spot in stage.spots] == [(0.3, 0.8), (0.6, 0.8)]
    assert stage.read_plate and stage.spots[0].frame_height_cm == 50


def test_it_serves_only_the_job_and_only_its_own_pages(carecom, tmp_path):
    carecom("batch", table=catalogue(tmp_path, 1, 1), out=(out := tmp_path / "out"))
    save(disc(), out / "p0/private.png")
    (out / "_carecom/thumbnails/link.jpg").symlink_to(tmp_path / "job.csv")
    with reviewing(out) as address, requests.Session() as http:
        http.trust_env = False
        page = http.get(address).url
        assert address.startswith("http://127.0.0.1:") and http.get(page + "p0/b0.png").ok
        for name in ("p0/private.png", "..%2Fjob.csv", "_carecom/thumbnails/link.jpg"):
            assert not http.get(page + name).ok
        assert not http.get(address + "carecom/review/Li4=/").ok

        verdict = {
            "picture": "p0/b0",
            "shown": sheet(out)["p0/b0"]["drawing"],
            "verdict": "approve",
        }
        for foreign in (
            {"Origin": "http://shop.example"},
            {"Sec-Fetch-Site": "same-site"},
            {"Content-Type": "text/plain"},
            {"Host": "shop.example"},
        ):
            reply = http.post(page + "_carecom/api/verdict", json=verdict, headers=foreign)
            assert reply.status_code == 403
        stale = http.post(page + "_carecom/api/verdict", json=verdict | {"shown": "d0"})
        assert "look again" in stale.json()["error"] and not Store(out).decision("p0/b0").approved
        assert http.post(page + "_carecom/api/verdict", json=verdict).ok
