"""The review sheet, in Chromium."""

import csv

from playwright.sync_api import expect

from carecom_core.jobs.review import write_review
from support.inputs import catalogue, disc, noise_plate, pictures_under, save
from support.jobs import multiplied

NAMES = "=SUM(1)", "Crème 50%", "<b>", 'a "#?,;'


def opened(browser, folder, script="", **settings):
    page = browser.new_context(offline=True, **settings).new_page()
    page.add_init_script(script)
    page.on("pageerror", lambda error: page.problems.append(error))
    page.problems = []
    page.goto((folder / "review.html").as_uri())
    return page


def test_odd_names_stay_text_and_rejects_are_remade(browser, carecom, tmp_path):
    for name in NAMES:
        save(disc(), tmp_path / f"products/{name}.png")
    save(noise_plate(160, 120), tmp_path / "backgrounds/-1+<!--<script>.png")
    save(disc((12, 12)), tmp_path / "products/tiny.png")
    out = tmp_path / "out"
    folders = {name: tmp_path / name for name in ("products", "backgrounds")}
    carecom("batch", **folders, out=out)
    before, page = pictures_under(out), opened(browser, out)
    assert set(page.locator("h2").all_inner_texts()) == {*NAMES, "tiny"}
    assert page.locator("b").count() == 0
    assert "enlarged" in page.locator("section", has_text="tiny").inner_text()
    page.wait_for_function(
        "[...document.querySelectorAll('figure img')].every(i => i.naturalWidth)"
    )

    page.locator("section", has_text=NAMES[3]).locator("img").click()
    page.wait_for_function("full.naturalWidth === 160 && reference.naturalWidth > 0")
    page.keyboard.press("Escape")
    for name in NAMES:
        page.locator("section", has_text=name).get_by_role("button", name="Reject").click()
    page.locator("section", has_text="tiny").get_by_role("button", name="Approve").click()
    page.reload()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save rejects").click()
    download.value.save_as(rejects := tmp_path / "downloads/rejects.csv")
    assert not page.problems

    with rejects.open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert sorted(row["remake"] + "/" + row["approve"] for row in rows) == ["/1", *["1/"] * 4]
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())
    assert "4 made" in carecom("batch", table=rejects, out=out).out
    after = pictures_under(out)
    assert {name.split("/")[0] for name in before if before[name] != after[name]} == set(NAMES)
    assert "4 already done, 1 approved" in carecom("batch", **folders, out=out).out
    page.reload()
    assert "1 approved, 0 rejected" in page.locator("#summary").inner_text()
    assert page.get_by_role("button", name="Save rejects").is_disabled()


def test_a_thousand_pictures_load_only_what_is_in_view(browser, carecom, tmp_path):
    carecom("batch", table=catalogue(tmp_path, 1, 1), out=tmp_path / "out")
    write_review(multiplied(tmp_path / "out", 1000))
    page = opened(browser, tmp_path / "out")
    page.wait_for_function("document.images[0].naturalWidth")
    assert page.locator("figure").count() == 1000
    assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") < 500

    page.mouse.wheel(0, 450)
    page.wait_for_function("scrollY >= 450")
    expect(page.locator("h2").first).to_be_in_viewport()
    page.get_by_label("Search").fill("p12/ b7")
    assert page.locator("figure").count() == 1


def test_two_tabs_keep_each_others_ticks(browser, carecom, tmp_path):
    carecom("batch", table=catalogue(tmp_path, 1, 2), out=tmp_path / "out")
    first = opened(browser, tmp_path / "out")
    (second := first.context.new_page()).goto(first.url)
    first.get_by_role("button", name="Approve").first.click()
    second.get_by_role("button", name="Reject", exact=True).last.click()
    for page in first, second:
        expect(page.locator("#summary")).to_contain_text("1 approved, 1 rejected")


def test_the_pictures_show_without_scripts_or_storage_and_as_tiffs(browser, carecom, tmp_path):
    table, out = catalogue(tmp_path, 1, 2, (800, 600)), tmp_path / "out"
    carecom("batch", table=table, out=out, format="tif")
    assert (
        opened(browser, out, java_script_enabled=False).locator("figure img:visible").count() == 2
    )

    blocked = "Object.defineProperty(window, 'localStorage', {get() {throw new Error('no')}})"
    page = opened(browser, out, blocked)
    page.get_by_role("button", name="Approve", exact=True).first.click()
    expect(page.locator("#summary")).to_contain_text("1 approved")
    page.locator("figure img").first.click()
    page.wait_for_function("full.naturalWidth === 800")
