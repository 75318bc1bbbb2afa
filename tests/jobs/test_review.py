"""The review sheet, in Chromium."""

import csv

from carecom_core.jobs.review import write_review
from carecom_core.jobs.store import Store
from support.inputs import catalogue, disc, noise_plate, pictures_under, save

NAMES = "=SUM(1)", "Crème 50%", "<b>", 'a "#?,;'


def opened(browser, folder):
    page = browser.new_context(offline=True, accept_downloads=True).new_page()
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
    assert set(page.locator("tbody th").all_inner_texts()) == {*NAMES, "tiny"}
    assert page.locator("b").count() == 0
    assert "enlarged" in page.locator("#doubtful figure", has_text="tiny").inner_text()
    page.wait_for_function(
        "[...document.querySelectorAll('figure img')].every(i => i.naturalWidth)"
    )

    page.locator("tr", has_text=NAMES[3]).locator("img").click()
    page.wait_for_function("full.naturalWidth === 160 && reference.naturalWidth > 0")
    page.keyboard.press("Escape")
    for name in NAMES:
        page.locator("tr", has_text=name).get_by_label("reject").check()
    page.locator("tr", has_text="tiny").get_by_label("approve").check()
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
    store = Store(tmp_path / "out")
    record, thumbnail = store.record("p0/b0"), store.thumbnail_path("p0/b0").read_bytes()
    (stamp,) = record.files.values()
    for n in range(1, 1000):
        record.picture = f"p{n // 25}/b{n % 25}"
        record.files = {f"{record.picture}.png": stamp}
        (store.root / record.picture).parent.mkdir(exist_ok=True)
        (store.root / f"{record.picture}.png").hardlink_to(store.root / "p0/b0.png")
        store.record_path(record.picture).write_text(record.model_dump_json())
        store.thumbnail_path(record.picture).write_bytes(thumbnail)
    write_review(store)
    page = opened(browser, tmp_path / "out")
    page.wait_for_function("document.images[0].naturalWidth")
    assert page.locator("tbody figure").count() == 1000
    assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") < 500
