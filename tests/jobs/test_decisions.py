"""What a person has decided outlives whatever is done to the job."""

import io
import shutil
from functools import partial

import numpy as np
import pytest
from PIL import Image
from psd_tools import PSDImage

from carecom_core.api import Box
from carecom_core.jobs.store import Store
from support.inputs import catalogue, disc, noise_plate, pictures_under, pixels, save
from support.jobs import box_of, files_naming, sheet, shown_files, ticked, write_table

A, B = (10, 20, 60, 70), (90, 40, 150, 100)


class Studio:
    """One product on two backgrounds. Placement is the blind prior, which loads no model."""

    def __init__(self, carecom, root):
        self.carecom, self.downloads = carecom, root / "downloads"
        self.home = root / "Secret client/spring"
        catalogue(self.home, 1, 2)
        self.run()

    @property
    def out(self):
        return self.home / "out"

    def run(self, **options):
        folders = {name: self.home / name for name in ("products", "backgrounds")}
        return self.carecom("batch", **folders | {"out": self.out, "method": "prior"} | options)

    def table(self, table, **options):
        return self.carecom("batch", table=table, out=self.out, method="prior", **options)

    def say(self, status=0, **cells):
        row = {
            "product": self.home / "products/p0.png",
            "background": self.home / "backgrounds/b0.png",
        }
        return self.table(write_table(self.downloads / "fix.csv", row | cells), status=status)

    def tick(self, *pictures, **cells):
        return ticked(self.out, self.downloads / "rejects.csv", *pictures or ["p0/b0"], **cells)

    def box(self, picture="p0/b0"):
        return box_of(self.out, picture)

    def change_product(self):
        save(disc(colour=(10, 200, 90)), self.home / "products/p0.png")


@pytest.fixture
def studio(carecom, tmp_path):
    return Studio(carecom, tmp_path)


def text(corners):
    return str(Box(*corners))


def test_a_correction_stays_until_it_is_handed_back(studio):
    automatic = studio.box()
    studio.say(box=text(A))
    assert "2 already done" in studio.run().out
    studio.run(cast_shadow=0)
    assert studio.box() == A
    studio.say(box="auto")
    assert studio.box() == automatic


def test_a_box_follows_its_background_to_another_size_and_not_to_another_shape(studio):
    studio.say(box=text(A))
    save(noise_plate(320, 240), studio.home / "backgrounds/b0.png")
    studio.run()
    assert studio.box() == tuple(2 * corner for corner in A)
    save(noise_plate(320, 140), studio.home / "backgrounds/b0.png")
    assert "was chosen when this was 160 x 120" in studio.run(status=1).err


UPSETS = {
    "layers": lambda studio: studio.run(layers="psd"),
    "another format": lambda studio: studio.run(format="jpg"),
    "another seed": lambda studio: studio.run(seed=5),
    "a resaved product": Studio.change_product,
    "a mistyped box": lambda studio: studio.say(box="10,20,600,70", status=1),
    "a mistyped view": lambda studio: studio.say(view="bakc", status=1),
    "deleting the picture": lambda studio: (studio.out / "p0/b0.png").unlink(),
    "the same table again": lambda studio: studio.table(studio.downloads / "rejects.csv"),
}


@pytest.mark.parametrize("upset", UPSETS)
def test_a_remake_stays(studio, upset):
    rejected = studio.box()
    studio.table(studio.tick(remake=1))
    remade = studio.box()
    assert Box(*remade).overlap(Box(*rejected)) < 0.3
    UPSETS[upset](studio)
    studio.run()
    assert studio.box() == remade and not sheet(studio.out)["p0/b0"]["failed"]
    changed = (pixels(studio.out / "p0/b0.png") != noise_plate(160, 120).pixels).any(axis=2)
    assert changed[Box(*remade).slices].mean() > 0.7


@pytest.mark.parametrize("remake", ["", 1, "from the sheet"])
def test_one_box_then_another_then_the_first_again(studio, remake):
    row = sheet(studio.out)["p0/b0"]["row"] if remake == "from the sheet" else {}
    for box in (A, B, A):
        studio.say(**row | {"box": text(box), "remake": 1 if remake else ""})
        assert studio.box() == box


def test_the_jobs_own_table_does_not_bring_a_reject_back(studio):
    studio.say(box=text(A))
    studio.table(studio.tick(remake=1, box=text(B)))
    assert "put 1 under remake" in studio.say(box=text(A)).err
    assert studio.box() == B


def test_a_reject_that_keeps_its_box_is_flagged(studio):
    studio.say(box=text(A))
    assert "this is the box that was rejected" in studio.table(studio.tick(remake=1)).err


def test_every_remake_is_at_a_place_not_yet_shown(studio):
    names = "p0/b0", "p0/b0_v2", "p0/b0_v3"
    studio.run(variants=3)
    shown = [Box(*studio.box(name)) for name in names]
    for rejects in (names[:1], names[:2]):
        studio.table(studio.tick(*rejects, remake=1))
        for name in rejects:
            assert all(Box(*studio.box(name)).overlap(box) < 0.3 for box in shown)
            shown.append(Box(*studio.box(name)))
    assert "6 already done" in studio.run(variants=3).out


def test_an_approved_picture_is_the_same_in_every_format_and_as_layers(studio):
    studio.table(studio.tick(approve=1))
    before = pictures_under(studio.out)
    studio.change_product()
    studio.say(box=text(B))
    studio.run(format="tif", layers="psd", cast_shadow=0, seed=9)
    after, approved = pictures_under(studio.out), pixels(io.BytesIO(before["p0/b0.png"]))
    assert after["p0/b0.png"] == before["p0/b0.png"] and after["p0/b1.png"] != before["p0/b1.png"]
    assert np.array_equal(pixels(studio.out / "p0/b0.tif"), approved)
    layers = PSDImage.open(studio.out / "_carecom/layers/p0/b0.psd").composite(force=True)
    assert np.abs(np.array(layers.convert("RGB")) - approved).max() <= 2

    for suffix in ("png", "tif"):
        (studio.out / f"p0/b0.{suffix}").unlink()
    studio.run()
    assert (studio.out / "p0/b0.png").read_bytes() == before["p0/b0.png"]
    assert "1 made" in studio.table(studio.tick(remake=1)).out


def test_an_approved_picture_outlives_its_background(studio):
    studio.table(studio.tick(approve=1))
    save(noise_plate(160, 120, seed=7), studio.home / "backgrounds/b0.png")
    assert "without new layers" in studio.run(format="webp", layers="png").err
    assert np.array_equal(*(pixels(studio.out / f"p0/b0.{suffix}") for suffix in ("png", "webp")))


def test_a_verdict_is_on_the_picture_that_was_seen(studio):
    table = studio.tick(approve=1)
    studio.run(reflection=1)
    assert "look again" in studio.table(table, reflection=1).err
    assert not sheet(studio.out)["p0/b0"]["approved"]


def test_an_old_reject_does_not_undo_a_later_approval(studio):
    rejects = shutil.copy(studio.tick(remake=1), studio.downloads / "old.csv")
    studio.table(rejects)
    studio.table(studio.tick(approve=1))
    assert "1 approved and kept" in studio.table(rejects).out


def test_a_damaged_decision_is_never_passed_over(studio):
    studio.table(studio.tick(approve=1))
    before = pictures_under(studio.out)["p0/b0.png"]
    Store(studio.out).decision_path("p0/b0").write_text("{")
    assert "holds your decisions on p0/b0" in studio.run(reflection=1, status=1).err
    assert pictures_under(studio.out)["p0/b0.png"] == before


@pytest.mark.parametrize("kind", ["products", "backgrounds"])
def test_a_namesake_from_another_folder_is_refused_and_a_moved_input_is_not(studio, kind):
    before, other = pictures_under(studio.out), studio.home / "autumn"
    shutil.copytree(studio.home / kind, other)
    namesake = disc(colour=(0, 0, 250)) if kind == "products" else noise_plate(160, 120, seed=8)
    save(namesake, other / f"{kind[0]}0.png")
    assert "were made from another" in studio.run(**{kind: other}, status=1).err
    assert pictures_under(studio.out) == before
    moved = (studio.home / kind).rename(studio.home / "moved")
    assert "2 already done" in studio.run(**{kind: moved}).out


def test_layers_and_other_formats_follow_a_redrawn_picture(studio):
    studio.run(layers="png", format="tif")
    studio.change_product()
    studio.run()
    studio.run(layers="png")
    with Image.open(studio.out / "_carecom/layers/p0/b0.product.png") as layer:
        red, green, _, alpha = np.moveaxis(np.array(layer, int), 2, 0)
    assert (green > red)[alpha == 255].all()
    assert np.array_equal(*(pixels(studio.out / f"p0/b0.{suffix}") for suffix in ("png", "tif")))


def test_the_output_names_no_folder_of_the_studio(studio, tmp_path):
    (studio.home / "backgrounds/bad.png").write_bytes(b"?")
    studio.say(box="0,0,999,999", status=1)
    studio.run(layers="psd", status=1)
    assert "bad.png: is cut short" in sheet(studio.out)["p0/bad"]["doubts"][0]
    assert files_naming(studio.out, "Secret", "spring", "backgrounds", tmp_path.name) == []


@pytest.mark.parametrize("moved", ["the project", "the output"])
def test_a_reject_is_remade_after_a_move(studio, tmp_path, moved):
    rejected, table = studio.box(), studio.tick(remake=1)
    save(noise_plate(9, 9), studio.downloads / "b0.png")  # A namesake beside the table.
    (tmp_path / "archive").mkdir()
    if moved == "the project":
        studio.home = studio.home.rename(tmp_path / "archive/renamed")
    else:
        studio.home = studio.out.rename(tmp_path / "archive/out").parent
    assert "1 made" in studio.table(table).out
    assert studio.box() != rejected and pixels(studio.out / "p0/b0.png").shape == (120, 160, 3)


def test_inputs_that_cannot_be_found_are_asked_for(studio):
    table, moved = studio.tick(remake=1), (studio.home / "products").rename(studio.home / "new")
    assert "give the folders" in studio.table(table, status=1).err
    assert "1 made" in studio.table(table, products=moved).out


def test_the_sheet_follows_the_folder(studio):
    run, out = partial(studio.run, format="jpg"), studio.out
    save(disc(), studio.home / "products/dropped.png")
    (bad := studio.home / "backgrounds/bad.png").write_bytes(b"?")
    studio.run(status=1)
    assert len(sheet(out)) == 6
    for path in (bad, studio.home / "products/dropped.png", out / "dropped/b0.png"):
        path.unlink()
    save(Image.new("RGB", (160, 120), "blue"), out / "p0/b1.png")
    run()
    entries = sheet(out)
    assert shown_files(out) == {"dropped/b1.png", "p0/b0.png", "p0/b1.png"} and len(entries) == 3
    assert "no longer among the inputs" in entries["dropped/b1"]["labels"][0]
    for name in (entries["p0/b1"]["thumbnail"], "p0/b1.jpg"):
        assert np.abs(pixels(out / name) - (0, 0, 255)).max() < 4


def test_a_sheet_that_somebody_has_edited_is_theirs(studio):
    edited = (studio.out / "review.html").read_text() + "<p>Notes for the client"
    (studio.out / "review.html").write_text(edited)
    assert studio.run().out.strip().endswith("carecom-review.html")
    assert (studio.out / "review.html").read_text() == edited
