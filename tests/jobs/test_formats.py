"""What a release stored must open whole in every later one."""

import json
import os
import re
import subprocess
from functools import partial

import numpy as np
import pytest

from carecom_core.api import Box
from carecom_core.jobs.store import Store
from support import released
from support.inputs import ROOT, disc, files_under, pictures_under, pixels, save
from support.jobs import box_of, files_naming, sheet, ticked

FOLDERS = {"products": "products", "backgrounds": "backgrounds"}


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(folder := released.unpack(tmp_path / "acme"))
    return folder


@pytest.fixture
def batch(carecom, project):
    return partial(carecom, "batch", **FOLDERS, out="placed")


@pytest.mark.parametrize("moved", [False, True])
def test_an_upgrade_redraws_nothing_and_says_what_it_could(carecom, tmp_path, monkeypatch, moved):
    monkeypatch.chdir(project := released.unpack(tmp_path / "acme", moved=moved))
    batch, out = (
        partial(carecom, "batch", **FOLDERS, out="placed", layers="png"),
        project / "placed",
    )
    untouched = files_under(out)
    assert "to make: mug/desk.jpg\n1 to make, 3 already done" in batch(dry_run=True).out
    assert files_under(out) == untouched

    said, after = batch(), files_under(out)
    assert "made" not in said.out and "--redraw" in said.err and "vase/desk" in said.err
    for name in untouched:
        if name.endswith(".png"):
            assert after[name] == untouched[name]
    # The JPEG still showed the picture that was rejected.
    assert np.abs(pixels(out / "mug/desk.jpg") - pixels(out / "mug/desk.png")).mean() < 1
    assert files_naming(out, released.HOME, project) == []
    assert set(sheet(out)) == {f"{p}/{b}" for p in ("mug", "vase") for b in ("desk", "shelf")}


def test_every_field_of_a_record_is_carried_over(batch, project):
    old = [json.loads(path.read_text()) for path in project.glob("placed/_carecom/records/*")]
    store = Store(project / "placed")
    store.open()
    for was in (each for each in old if each["output"].endswith(".png")):
        now = json.loads(store.record(was["output"][:-4]).model_dump_json())
        kept = (
            "view",
            "variant",
            "request",
            "box",
            "enlargement",
            "flags",
            "notes",
            "finished",
            "seconds",
        )
        if was["request"]:  # The old default method is no choice of the user's.
            was["request"]["settings"].pop("placement", None)
        assert {name: now[name] for name in kept} == {name: was[name] for name in kept}
        assert now["files"].items() >= was["files"].items()
        assert was["product"].endswith(now["product"]["name"])
        assert (was["error"] or "").endswith(now["error"] or "") and bool(now["error"]) == bool(
            was["error"]
        )
        assert [each.drawing for each in store.decision(now["picture"]).rejected] == was["rejected"]


def test_rejects_and_corrections_outlive_a_redraw(batch, carecom, project):
    out = project / "placed"
    boxes = {name: box_of(out, name) for name in ("mug/desk", "vase/shelf")}
    assert "made" not in carecom("batch", table="rejects.csv", out="placed").out
    assert "4 made" in batch(redraw=True).out
    assert {name: box_of(out, name) for name in boxes} == boxes
    assert "4 already done" in batch(redraw=True).out

    carecom("batch", table=ticked(out, project / "again.csv", "mug/desk", remake=1), out="placed")
    assert Box(*box_of(out, "mug/desk")).overlap(Box(*boxes["mug/desk"])) < 0.3


def test_the_old_table_does_not_bring_its_rejected_box_back(carecom, project):
    before = pictures_under(project / "boxed")
    assert "1 already done" in carecom("batch", table="box.csv", out="boxed").out
    assert pictures_under(project / "boxed") == before


def test_a_change_of_the_users_own_still_redraws(batch, project):
    save(disc(), project / "products/vase.png")
    assert "2 made" in batch().out
    assert "4 made" in batch(reflection=1).out


def test_another_format_is_the_same_picture(batch, project):
    assert "without new layers" in batch(format="tif", layers="psd").err
    assert np.array_equal(*(pixels(project / f"placed/vase/desk.{s}") for s in ("png", "tif")))


@pytest.mark.parametrize("writes", range(0, 14, 3))
def test_a_kill_while_migrating_loses_nothing(batch, project, monkeypatch, writes):
    remade, real, left = box_of(project / "placed", "mug/desk"), os.replace, iter(range(writes))

    def replace_or_stop(*paths):
        if next(left, None) is None:
            raise KeyboardInterrupt
        real(*paths)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace_or_stop)
        batch(status=130)
    assert "made" not in batch().out
    assert box_of(project / "placed", "mug/desk") == remade
    assert Store(project / "placed").decision("mug/desk").rejected
    assert files_naming(project / "placed", project) == []


def test_its_adapter_still_draws_after_the_step_that_the_refusal_gives(carecom, project):
    (adapter,) = project.glob("drawn/_carecom/adapters/*.safetensors")
    today = {"renderer": "carecom", "checkpoint": "miniature", "adapter": adapter}
    refusal = carecom("batch", table="box.csv", out="drawn", **today, status=1).err
    command, name = re.search(r"`(git show \S+) > (\S+)`", refusal).groups()
    fetched = subprocess.run(command.split(), cwd=ROOT, capture_output=True, check=False)
    if fetched.returncode:
        pytest.skip("needs the repository's history")
    (project / name).write_bytes(fetched.stdout)

    model = {"renderer": "carecom", "checkpoint": project / name, "steps": 2}
    batch = partial(carecom, "batch", table="box.csv", out="drawn", finetune=1, **model)
    assert "1 already done" in batch().out
    said = batch(redraw=True)
    assert "1 made" in said.out and "finetuning" not in said.err


@pytest.mark.parametrize("kind", ["records", "decisions"])
def test_a_later_releases_file_is_refused(batch, project, kind):
    batch()
    store = Store(project / "placed")
    path = (store.record_path if kind == "records" else store.decision_path)("mug/desk")
    path.write_text(later := '{"format_version": 9}')
    assert "written by a later release" in batch(reflection=1, status=1).err
    assert path.read_text() == later
