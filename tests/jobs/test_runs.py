import errno
import json
import os
import random
import time
from functools import partial
from pathlib import Path

import pytest

from carecom_core.jobs.store import Store
from support.commands import carecom_in_two_processes, carecom_process, run_python, words
from support.host import until
from support.inputs import catalogue, disc, files_under, noise_plate, pictures_under, save
from support.jobs import sheet, write_table


@pytest.fixture
def batch(carecom, tmp_path):
    table = catalogue(tmp_path)
    return partial(carecom, "batch", table=table, out=tmp_path / "out")


def test_folders_placement_variants_and_strays(carecom, tmp_path):
    catalogue(tmp_path, 1, 1)
    save(disc(), tmp_path / "products/Crème 1.5/1.PNG")
    for stray in ("products/.DS_Store", "backgrounds/Thumbs.db", "backgrounds/._b0.png"):
        (tmp_path / stray).write_bytes(b"x")
    carecom(
        "batch",
        products=tmp_path / "products",
        backgrounds=tmp_path / "backgrounds",
        out=tmp_path / "out",
        variants=2,
    )
    made = pictures_under(tmp_path / "out")
    assert set(made) == {f"{p}/{b}.png" for p in ("p0", "Crème 1.5") for b in ("b0", "b0_v2")}
    store = Store(tmp_path / "out")
    assert store.record("p0/b0").box != store.record("p0/b0_v2").box
    carecom(
        "compose",
        product=tmp_path / "products/p0.png",
        background=tmp_path / "backgrounds/b0.png",
        out=tmp_path / "one.png",
    )
    assert (tmp_path / "one.png").read_bytes() == made["p0/b0.png"]


def test_only_what_is_missing_or_changed_is_made_again(batch, tmp_path):
    assert "6 made" in batch().out
    (tmp_path / "products/p0.png").touch()
    assert batch().out.startswith("6 already done")
    (tmp_path / "out/p0/b0.png").unlink()
    save(noise_plate(160, 120, seed=9), tmp_path / "backgrounds/b2.png")
    assert "3 made, 3 already done" in batch().out
    assert "6 made" in batch(cast_shadow=0).out


def test_retouched_and_foreign_files_are_never_overwritten(batch, tmp_path):
    foreign = save(noise_plate(9, 9), tmp_path / "out/p1/b1.png").read_bytes()
    (tmp_path / "out/review.html").write_text("mine")
    assert "this job did not write it" in batch(layers="psd", status=1).err
    (tmp_path / "out/p0/b0.png").write_bytes(b"retouched")
    (tmp_path / "out/_carecom/layers/p0/b1.psd").write_bytes(b"retouched")
    assert "3 made, 2 retouched and kept, 1 failed" in batch(layers="psd", seed=5, status=1).out
    found = files_under(tmp_path / "out")
    assert found["p0/b0.png"] == found["_carecom/layers/p0/b1.psd"] == b"retouched"
    assert (found["p1/b1.png"], found["review.html"]) == (foreign, b"mine")


def test_a_bad_item_is_recorded_and_the_rest_go_on(batch, tmp_path):
    os.truncate(tmp_path / "backgrounds/b1.png", 9000)
    dry = batch(dry_run=True, status=1)
    assert "b1.png: is cut short" in dry.err and "4 to make, 2 failed" in dry.out
    assert not (tmp_path / "out").exists()
    assert "4 made, 2 failed" in batch(status=1).out
    assert "cut short" in Store(tmp_path / "out").record("p0/b1").error
    save(noise_plate(160, 120), tmp_path / "backgrounds/b1.png")
    assert "2 made, 4 already done" in batch().out


def test_a_damaged_record_loses_nothing(batch, tmp_path):
    batch()
    store, before = Store(tmp_path / "out"), pictures_under(tmp_path / "out")
    store.record_path("p0/b0").write_text('{"format_version": 1, "outp')
    # It is made again, found equal, and so known to be ours.
    assert "1 made, 5 already done" in batch().out
    store.record_path("p0/b0").write_bytes(b"\xff")
    assert "is damaged" in batch(reflection=1, status=1).err
    assert (tmp_path / "out/p0/b0.png").read_bytes() == before["p0/b0.png"]


def test_a_record_is_enough_to_make_its_picture_again(batch, carecom, tmp_path):
    batch(seed=4, reflection=0.5)
    record = json.loads(Store(tmp_path / "out").record_path("p1/b2").read_text())
    request = record["request"]
    carecom(
        "compose",
        product=tmp_path / "products" / record["product"]["name"],
        background=tmp_path / "backgrounds" / record["background"]["name"],
        seed=request["seed"],
        box=",".join(map(str, record["box"])),
        reflection=request["settings"]["reflection"],
        out=tmp_path / "again.png",
    )
    assert record["format_version"] == 2 and record["seconds"] > 0
    assert (tmp_path / "again.png").read_bytes() == (tmp_path / "out/p1/b2.png").read_bytes()


@pytest.mark.parametrize("twin", ["backgrounds/B0.jpg", "products/p0/1.png"])
def test_two_inputs_with_one_output_are_refused_before_any_work(carecom, tmp_path, twin):
    catalogue(tmp_path)
    save(disc().convert("RGB"), tmp_path / twin)
    failure = carecom(
        "batch",
        products=tmp_path / "products",
        backgrounds=tmp_path / "backgrounds",
        out=tmp_path / "out",
        status=1,
    )
    assert "would both be written" in failure.err
    assert not (tmp_path / "out").exists()


def test_a_full_disk_stops_the_job_cleanly(batch, tmp_path, monkeypatch):
    def fsync(_):
        if len(pictures_under(tmp_path / "out")) > 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        assert "the disk is full" in batch(status=1).err
    assert not list(tmp_path.rglob("*.partial"))
    assert "4 made, 2 already done" in batch().out


def test_a_full_disk_is_named_when_the_sheet_meets_it_first(batch, tmp_path, monkeypatch):
    def replace(source, target, replace=Path.replace):
        if Path(target).name == "review.html":
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace)
    assert "the disk is full" in batch(status=1).err


@pytest.mark.parametrize("renames", range(4))
def test_a_stop_between_any_two_writes_is_recognised(batch, tmp_path, monkeypatch, renames):
    batch()
    real, left = os.replace, iter(range(renames + 2))  # The first two are the products' thumbnails.

    def replace_or_stop(*paths):
        if next(left, None) is None:
            raise KeyboardInterrupt
        real(*paths)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace_or_stop)
        batch(reflection=1, status=130)
    batch(reflection=1)
    batch(reflection=1, out=tmp_path / "unbroken")
    assert pictures_under(tmp_path / "out") == pictures_under(tmp_path / "unbroken")


def test_killed_doubled_and_shared_runs_all_equal_an_unbroken_one(carecom, tmp_path):
    table, rng = catalogue(tmp_path, 6, 8, (700, 500)), random.Random(0)
    carecom("batch", table=table, out=tmp_path / "unbroken")

    def start(name):
        return carecom_process("batch", table=table, out=tmp_path / name)

    def killed_run_has(count):
        return len(list((tmp_path / "killed").glob("p*/b*.png"))) >= count

    for count in (1, 12, 25):
        with start("killed") as process:
            until(partial(killed_run_has, count))
            time.sleep(rng.uniform(0, 0.05))
            process.kill()
    carecom("batch", table=table, out=tmp_path / "killed")
    with start("doubled") as first, start("doubled") as second:
        assert (first.wait(), second.wait()) == (0, 0)
    printed = carecom_in_two_processes("batch", table=table, out=tmp_path / "shared")
    assert printed.count("24 made") == 2
    for name in ("killed", "doubled", "shared"):
        assert pictures_under(tmp_path / name) == pictures_under(tmp_path / "unbroken")
        assert (tmp_path / name / "review.html").read_text().count('"thumbnail"') == 48


def test_bad_rows_in_one_process_do_not_stop_the_other(tmp_path):
    table = catalogue(tmp_path, 6, 4, (1400, 1000))
    bad = [f'products/p{n % 6}.png,backgrounds/absent{n}.png,"30,30,90,100"' for n in range(24)]
    table.write_text("\n".join([table.read_text(), *bad]))
    printed = carecom_in_two_processes("batch", table=table, out=tmp_path / "out", fails=True)
    assert "24 failed" in printed and len(pictures_under(tmp_path / "out")) == 24


def test_files_and_folders_that_are_not_used_are_listed(carecom, tmp_path):
    catalogue(tmp_path, 1, 1)
    save(disc(), tmp_path / "products/set/1.png")
    unused = "products/a.psd", "products/set/b.CR3", "products/set/old/c.png", "backgrounds/d.jxl"
    for name in (*unused, "backgrounds/summer/e.png", "backgrounds/Thumbs.db"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"x")
    (tmp_path / "products/products.csv").write_text("product,height_cm,sku\np0,9,1\nkettle,20,2")
    folders = {name: tmp_path / name for name in ("products", "backgrounds", "out")}
    said = carecom("batch", **folders, dry_run=True).err
    listed = {line.rpartition(": ")[2] for line in said.splitlines()}
    assert listed == {"a.psd", "b.CR3", "old", "d.jxl", "summer", "sku", "kettle"}


def test_names_in_other_encodings_do_not_stop_a_batch(tmp_path):
    table, out = catalogue(tmp_path, 1, 1), tmp_path / "out"
    for name in (os.fsdecode(b"caf\xe9"), "\u8336\u676f"):
        save(disc((12, 12)), tmp_path / f"products/{name}.png")  # So small that it is flagged.
    names = "café", "\u8336\u676f", "p0", "\u6ca1\u6709"
    write_table(table, *({"product": n, "background": "b0", "box": "30 30 90 100"} for n in names))
    folders = {name: tmp_path / name for name in ("products", "backgrounds")}
    line = words("-m", "carecom_core", "batch", table=table, out=out, **folders)
    settings = {"env": os.environ | {"PYTHONIOENCODING": "cp1252"}, "encoding": "cp1252"}
    printed = run_python(*line, "--dry-run", fails=True, **settings)
    assert "to make: \\u8336\\u676f/b0.png" in printed
    assert "3 made, 2 flagged, 1 failed" in run_python(*line, fails=True, **settings)
    assert set(sheet(out)) == {f"{name}/b0" for name in names[:3]}
