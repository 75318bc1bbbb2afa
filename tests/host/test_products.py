"""Products as they reach a graph."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from carecom_core.api import Picture, write_picture
from carecom_core.imaging.files import convert
from support.inputs import RED, disc, flat_plate, save, shaded, trimmed

BLUE = 30, 60, 200


def two_things():
    image = Image.new("RGB", (600, 400), (240, 240, 236))
    ImageDraw.Draw(image).ellipse((60, 100, 260, 300), RED)
    ImageDraw.Draw(image).rounded_rectangle((360, 120, 520, 300), 20, BLUE)
    return image


@pytest.mark.parametrize(
    ("hint", "kept"),
    [("none", [255, 255]), ("box", [255, 0]), ("points", [0, 255]), ("mask", [0, 255])],
)
def test_a_box_points_or_a_mask_settles_a_cut_out(host, hint, kept):
    graph, right = host.graph(), Image.new("L", (600, 400))
    right.paste(255, (360, 120, 520, 300))
    given = {
        "none": {},
        "box": {"box": graph.box(50, 90, 270, 310)},
        "points": {"keep": '[{"x": 440, "y": 200}]', "drop": "160,200"},
        "mask": {"masks": graph.mask(right)},
    }[hint]
    cut = graph.CareComCutOut(photos=graph.image(two_things()), height="4.7 in", **given)
    mask = graph.show_mask(cut.out(2))
    made = graph.show(
        graph.CareComExact(
            product=cut,
            background=graph.image(flat_plate(300, 300)),
            box=graph.box(50, 50, 250, 250),
        )
    )
    result = graph.run()
    assert result.image(mask)[200, [160, 440, 310], 0].tolist() == [*kept, 0]
    assert (result.image(made) != 128).any() and len(result.paths(cut)) == 1


def test_a_bad_height_is_named(host):
    graph = host.graph()
    graph.text(graph.CareComLoadProducts(path="miniature/object", height="12").out(1))
    assert "the height '12' needs one of the units" in graph.fail().error


@pytest.mark.parametrize("shape", ["boot", "frame"])
def test_a_tightly_trimmed_product_through_load_image(host, shape):
    graph = host.graph()
    loaded = graph.image(shaded(trimmed(shape)))
    mask = graph.show_mask(graph.CareComCutOut(photos=loaded, masks=loaded.out(1)).out(2))
    assert np.array_equal(graph.run().image(mask)[..., 0], trimmed(shape))


def test_a_wide_gamut_product_through_load_pictures_has_its_true_colour(host, wide_profile):
    rgba = np.array(disc())
    wide = convert(Picture(rgba[..., :3]), wide_profile)
    write_picture(
        host.input / "wide.png",
        Picture(wide.pixels, rgba[..., 3].astype(np.uint16) * 257, wide_profile),
    )
    graph = host.graph()
    made = graph.CareComExact(
        views=graph.CareComLoadPictures(path="wide.png"),
        background=graph.image(flat_plate(200, 200)),
        box=graph.box(50, 50, 150, 150),
        match=0,
    )
    shown = graph.show(made)
    assert np.abs(wide.pixels[50, 60] / 257 - RED).max() > 10
    assert np.abs(graph.run().image(shown)[100, 100] - RED).max() <= 1


def test_views_and_a_product_together_are_refused(host):
    graph = host.graph()
    inputs = {
        "product": graph.CareComLoadProducts(path="miniature/object"),
        "views": graph.image(disc()),
    }
    graph.show(
        graph.CareComExact(
            **inputs, background=graph.image(flat_plate(99, 99)), box=graph.box(9, 9, 60, 60)
        )
    )
    assert "product and views are both connected" in graph.fail().error


@pytest.mark.parametrize("name", ["products.csv", "mug/2.png"])
def test_no_file_of_a_product_may_lead_outside(host, name):
    folder = host.input / f"linked-{len(name)}"
    save(disc(), folder / "products/mug/1.png")
    save(flat_plate(99, 99), folder / "backgrounds/b.png")
    (folder / "products" / name).symlink_to(save(disc(), host.base / "secret.png"))
    graph = host.graph()
    folders = {each: f"{folder.name}/{each}" for each in ("products", "backgrounds")}
    report = graph.CareComCatalogue(**folders, list_only=True)
    assert "outside the folders that a workflow may use" in graph.run().text(report)
