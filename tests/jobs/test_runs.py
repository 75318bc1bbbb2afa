import errno
import json
import os
import random
import subprocess
import sys
import time
import weakref
from dataclasses import replace

import pytest

from carecom_core.api import Look, read_picture
from carecom_core.jobs import runner
from carecom_core.jobs.job import Job, exact_tools
from carecom_core.jobs.plan import Sources, plan
from carecom_core.jobs.store import Store
from carecom_core.renderers import Generative
from support.host import until
from support.inputs import catalogue, disc, files_under, noise_plate, pictures_under, save
from support.launch import two_processes


@pytest.fixture
def batch(carecom, tmp_path):
    table = catalogue(tmp_path)
    return lambda *options, **more: carecom(
        "batch", "--table", table, "--out", tmp_path / "out", *options, **more
    )


def start(table, out):
    command = [sys.executable, "-m", "carecom_core", "batch", "--table", table, "--out", out]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def test_folders_placement_variants_and_strays(carecom, tmp_path):
    catalogue(tmp_path, 1, 1)
    save(disc(), tmp_path / "products/Crème 1.5/1.PNG")
    for stray in ("products/.DS_Store", "backgrounds/Thumbs.db", "backgrounds/._b0.png"):
        (tmp_path / stray).write_bytes(b"x")
    carecom(
        "batch",
        "--products",
        tmp_path / "products",
        "--backgrounds",
        tmp_path / "backgrounds",
        "--out",
        tmp_path / "out",
        "--variants",
        2,
    )
    made = pictures_under(tmp_path / "out")
    assert set(made) == {f"{p}/{b}.png" for p in ("p0", "Crème 1.5") for b in ("b0", "b0_v2")}
    store = Store(tmp_path / "out")
    assert store.record("p0/b0.png").box != store.record("p0/b0_v2.png").box
    carecom(
        "compose",
        "--product",
        tmp_path / "products/p0.png",
        "--background",
        tmp_path / "backgrounds/b0.png",
        "--out",
        tmp_path / "one.png",
    )
    assert (tmp_path / "one.png").read_bytes() == made["p0/b0.png"]


def test_only_what_is_missing_or_changed_is_made_again(batch, tmp_path):
    assert "6 made" in batch().out
    (tmp_path / "products/p0.png").touch()
    assert batch().out.startswith("6 already done")
    (tmp_path / "out/p0/b0.png").unlink()
    save(noise_plate(160, 120, seed=9), tmp_path / "backgrounds/b2.png")
    assert "3 made, 3 already done" in batch().out
    assert "6 made" in batch("--cast-shadow", 0).out


def test_retouched_and_foreign_files_are_never_overwritten(batch, tmp_path):
    foreign = save(noise_plate(9, 9), tmp_path / "out/p1/b1.png").read_bytes()
    (tmp_path / "out/review.html").write_text("mine")
    assert "this job did not write it" in batch("--layers", "psd", status=1).err
    (tmp_path / "out/p0/b0.png").write_bytes(b"retouched")
    (tmp_path / "out/_carecom/layers/p0/b1.psd").write_bytes(b"retouched")
    assert (
        "3 made, 2 retouched and kept, 1 failed"
        in batch("--layers", "psd", "--seed", 5, status=1).out
    )
    found = files_under(tmp_path / "out")
    assert found["p0/b0.png"] == found["_carecom/layers/p0/b1.psd"] == b"retouched"
    assert (found["p1/b1.png"], found["review.html"]) == (foreign, b"mine")


def test_a_bad_item_is_recorded_and_the_rest_go_on(batch, tmp_path):
    os.truncate(tmp_path / "backgrounds/b1.png", 9000)
    dry = batch("--dry-run", status=1)
    assert "b1.png: is cut short" in dry.err and "4 to make, 2 failed" in dry.out
    assert not (tmp_path / "out").exists()
    assert "4 made, 2 failed" in batch(status=1).out
    assert "cut short" in Store(tmp_path / "out").record("p0/b1.png").error
    save(noise_plate(160, 120), tmp_path / "backgrounds/b1.png")
    assert "2 made, 4 already done" in batch().out


def test_a_damaged_record_loses_nothing(batch, tmp_path):
    batch()
    store, before = Store(tmp_path / "out"), pictures_under(tmp_path / "out")
    store.record_path("p0/b0.png").write_text('{"format_version": 1, "outp')
    assert (
        "1 made, 5 already done" in batch().out
    )  # Made again, found equal, and so known to be ours.
    store.record_path("p0/b0.png").write_bytes(b"\xff")
    assert "is damaged" in batch("--reflection", 1, status=1).err
    assert (tmp_path / "out/p0/b0.png").read_bytes() == before["p0/b0.png"]


def test_a_record_is_enough_to_make_its_picture_again(batch, carecom, tmp_path):
    batch("--seed", 4, "--reflection", 0.5)
    record = json.loads(Store(tmp_path / "out").record_path("p1/b2.png").read_text())
    request = record["request"]
    carecom(
        *(
            "compose",
            "--product",
            record["product"],
            "--background",
            record["background"],
            "--seed",
            request["seed"],
        ),
        *(
            "--box",
            ",".join(map(str, record["box"])),
            "--reflection",
            request["settings"]["reflection"],
            "--out",
            tmp_path / "again.png",
        ),
    )
    assert record["format_version"] == 1 and record["seconds"] > 0
    assert (tmp_path / "again.png").read_bytes() == (tmp_path / "out/p1/b2.png").read_bytes()


@pytest.mark.parametrize("twin", ["backgrounds/B0.jpg", "products/p0/1.png"])
def test_two_inputs_with_one_output_are_refused_before_any_work(carecom, tmp_path, twin):
    catalogue(tmp_path)
    save(disc().convert("RGB"), tmp_path / twin)
    failure = carecom(
        "batch",
        "--products",
        tmp_path / "products",
        "--backgrounds",
        tmp_path / "backgrounds",
        "--out",
        tmp_path / "out",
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


@pytest.mark.parametrize("renames", range(3))
def test_a_stop_between_any_two_writes_is_recognised(batch, tmp_path, monkeypatch, renames):
    batch()
    real, left = os.replace, iter(range(renames + 2))  # The first two are the products' thumbnails.

    def replace_or_stop(*paths):
        if next(left, None) is None:
            raise KeyboardInterrupt
        real(*paths)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace_or_stop)
        batch("--reflection", 1, status=130)
    batch("--reflection", 1)
    batch("--reflection", 1, "--out", tmp_path / "unbroken")
    assert pictures_under(tmp_path / "out") == pictures_under(tmp_path / "unbroken")


def test_killed_doubled_and_shared_runs_all_equal_an_unbroken_one(carecom, tmp_path):
    table, rng = catalogue(tmp_path, 6, 8, (700, 500)), random.Random(0)
    carecom("batch", "--table", table, "--out", tmp_path / "unbroken")
    for reached in (1, 12, 25):
        with start(table, tmp_path / "killed") as process:
            until(
                lambda reached=reached: (
                    len(list((tmp_path / "killed").glob("p*/b*.png"))) >= reached
                )
            )
            time.sleep(rng.uniform(0, 0.05))
            process.kill()
    carecom("batch", "--table", table, "--out", tmp_path / "killed")
    assert [
        process.wait() for process in [start(table, tmp_path / "doubled") for _ in range(2)]
    ] == [0, 0]
    assert (
        two_processes(
            "carecom_core", "batch", "--table", table, "--out", tmp_path / "shared"
        ).count("24 made")
        == 2
    )
    for name in ("killed", "doubled", "shared"):
        assert pictures_under(tmp_path / name) == pictures_under(tmp_path / "unbroken")
        assert (tmp_path / name / "review.html").read_text().count('"thumbnail"') == 48


def test_cancelling_at_37_of_100_keeps_them_in_flat_memory(tmp_path, monkeypatch):
    """The stub returns the plate unchanged, which is flagged and does not stop the job."""
    stub = Generative(lambda product, window, mask, seed: window, 64, 2)
    tools = replace(
        exact_tools(Look(), None, "scorer"),
        renderer=lambda _: stub,
        generative=True,
        settings={"base": "stub"},
    )
    job = Job(
        plan(Sources(table=catalogue(tmp_path, 10, 10, (1024, 1024))), tmp_path / "out"),
        tmp_path / "out",
        tools,
        "jpg",
    )
    alive, read, most = weakref.WeakSet(), [], []

    def tracked(path):
        alive.add(picture := read_picture(path))
        read.append(path)
        return picture

    def watch(done, total):
        most.append(len(alive))
        if done == 37 and total == 100:
            raise KeyboardInterrupt

    monkeypatch.setattr(runner, "read_picture", tracked)
    with pytest.raises(KeyboardInterrupt):
        runner.run(job, watch)
    saved = len(pictures_under(tmp_path / "out"))
    read.clear()
    report = runner.run(job, watch)
    assert 37 <= saved <= 48  # Those in flight are finished, not thrown away.
    assert (report.made, len(report.flagged), report.done_before) == (
        100 - saved,
        100 - saved,
        saved,
    )
    assert len(read) == len(set(read)) and max(most) <= 4


def test_each_product_gets_its_own_adapter_and_order_does_not_matter(carecom, tmp_path):
    table = catalogue(tmp_path, 2, 2)
    model = "--renderer", "carecom", "--checkpoint", "miniature", "--steps", 2, "--no-finish"
    carecom("batch", "--table", table, "--out", tmp_path / "out", *model)
    carecom(
        "finetune",
        "--product",
        tmp_path / "products/p0.png",
        "--checkpoint",
        "miniature",
        "--out",
        tmp_path / "products/p0.safetensors",
        "--steps",
        1,
    )
    assert (
        "2 already done"
        in carecom("batch", "--table", table, "--out", tmp_path / "out", *model).out
    )
    header, *rows = table.read_text().splitlines()
    table.write_text("\n".join([header, *reversed(rows)]))
    carecom("batch", "--table", table, "--out", tmp_path / "reversed", *model)
    assert pictures_under(tmp_path / "reversed") == pictures_under(tmp_path / "out")

    assert (
        "2 already done"
        in carecom(
            "batch", "--table", table, "--out", tmp_path / "out", *model, "--finetune", 1
        ).out
    )
    assert [
        path.name[:3] for path in (tmp_path / "out/_carecom/adapters").glob("*.safetensors")
    ] == ["p1-"]
    os.truncate(tmp_path / "products/p0.safetensors", 100)
    assert (
        "p0.safetensors: is damaged"
        in carecom("batch", "--table", table, "--out", tmp_path / "out", *model, status=1).err
    )
