import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from safetensors.numpy import load_file

from carecom_core.api import Box, UserError, View, compose, read_product
from carecom_core.imaging.masks import is_inverted
from carecom_core.products.folders import ViewFiles, read_view
from carecom_core.renderers.carecom.model.reference import prepare_reference
from support.inputs import RED, disc, flat_plate, noise_plate, product_of, save


def test_references_match_the_authors(shared):
    example = shared / "objectstitch/example"
    stored = load_file(shared / "objectstitch/expected-small.safetensors")["references"]
    for n, expected in enumerate(stored):
        view = read_view(
            ViewFiles(example / f"foreground/{n}.jpg", example / f"foreground_mask/{n}.png")
        )
        prepared = prepare_reference(view.converted(None), 224)
        assert np.abs(prepared.astype(int) - expected.transpose(1, 2, 0)).mean() < 2


def test_views_come_in_natural_order_with_their_masks_and_without_strays(tmp_path):
    for name, width in (("10", 150), ("2", 110)):
        save(noise_plate(width, 100), tmp_path / f"{name}.JPG")
        save(disc((width, 100)).getchannel("A"), tmp_path / f"{name}.png")
    for stray in ("Thumbs.db", ".DS_Store", "._2.JPG", "notes.txt"):
        (tmp_path / stray).write_bytes(b"x")
    assert [view.pixels.shape[1] for view in read_product(tmp_path).views] == [110, 150]
    assert read_product(tmp_path, "10").hero.pixels.shape[1] == 150
    assert read_product(tmp_path / "2.JPG").hero.bounds == Box(15, 10, 96, 91)
    with pytest.raises(UserError, match=r"no view named '3'; its views are 2\.JPG, 10\.JPG"):
        read_product(tmp_path, "3")


MASKS = {
    "one bit": lambda mask: mask.convert("1"),
    "rgb": lambda mask: mask.convert("RGB"),
    "opaque rgba": lambda mask: mask.convert("RGBA"),
    "alpha": lambda mask: disc(),
    "inverted": ImageOps.invert,
    "noisy": lambda mask: mask.point(lambda level: max(2, min(level, 253))),
    "dusty": lambda mask: (mask.putpixel((3, 3), 255), mask)[1],
}


@pytest.mark.parametrize("form", MASKS)
def test_imperfect_masks_give_the_same_matte(tmp_path, form):
    save(noise_plate(120, 100), tmp_path / "0.jpg")
    save(MASKS[form](disc().getchannel("A")), tmp_path / "0.png")
    assert np.array_equal(read_product(tmp_path).hero.matte, disc().getchannel("A"))


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (Image.new("L", (120, 100), 2), "0.png: the mask is empty"),
        (Image.new("L", (50, 50), 255), "50 x 50 and the picture is 120 x 100"),
        (Image.fromarray(noise_plate(120, 100).pixels), "is a colour picture"),
        (None, "0.jpg: has no mask, and its backdrop is not plain; save it with transparency"),
    ],
)
def test_a_bad_mask_is_explained(tmp_path, mask, message):
    save(noise_plate(120, 100), tmp_path / "0.jpg")
    if mask:
        save(mask, tmp_path / "0.png")
    with pytest.raises(UserError, match=message):
        read_product(tmp_path)


def test_more_than_32_views_are_refused_before_any_is_read(tmp_path):
    for n in range(33):
        (tmp_path / f"{n}.png").touch()
    with pytest.raises(UserError, match="1 to 32 views, and this has 33"):
        read_product(tmp_path)


def test_colour_under_transparency_never_shows():
    products = [product_of(disc(hidden=hidden)) for hidden in ((0, 255, 0), (0, 0, 255))]
    first, second = (
        compose(p, flat_plate(400, 400), Box(50, 50, 350, 350)).picture.pixels for p in products
    )
    assert np.array_equal(first, second)
    assert np.array_equal(*(prepare_reference(product.hero, 224) for product in products))


def packshot(backdrop, scale=1, shadow=True):
    """A mug with a handle, a white label and a white lid, over a studio shadow."""
    image = Image.new("RGB", (1200, 1200), backdrop)
    if shadow:
        ImageDraw.Draw(image).ellipse(
            (240, 900, 1040, 1040), tuple(int(c * 0.62) for c in backdrop)
        )
        image = image.filter(ImageFilter.GaussianBlur(30))
    truth = Image.new("L", image.size)
    for canvas, ink in ((image, lambda colour: colour), (truth, lambda _: 255)):
        draw = ImageDraw.Draw(canvas)
        draw.ellipse((640, 440, 1020, 840), outline=ink(RED), width=50)
        draw.rectangle((280, 340, 760, 960), ink(RED))
        draw.rectangle((340, 520, 700, 800), ink(backdrop))
        draw.rectangle((380, 200, 660, 340), ink((250, 250, 250)), ink((228, 228, 228)), 4)
    size = (int(600 * scale),) * 2
    return image.resize(size, Image.Resampling.LANCZOS), np.array(truth.resize(size)) > 127


@pytest.mark.parametrize("backdrop", [(255, 255, 255), (238, 240, 236), (120, 170, 210)])
@pytest.mark.parametrize(("scale", "suffix"), [(0.6, "png"), (1, "jpg"), (3, "jpg")])
def test_a_packshot_keeps_its_white_parts_and_loses_its_hole_and_shadow(
    tmp_path, backdrop, scale, suffix
):
    image, truth = packshot(backdrop, scale)
    matte = read_product(save(image, tmp_path / f"mug.{suffix}", quality=90)).hero.matte > 127
    label, lid, hole, shadow = (
        matte[int(y * scale), int(x * scale)]
        for x, y in ((260, 330), (260, 135), (430, 320), (430, 490))
    )
    assert (label, lid, hole, shadow) == (True, True, False, False)
    assert (matte & truth).sum() / (matte | truth).sum() > 0.97


def test_a_plain_picture_has_no_product():
    with pytest.raises(UserError, match="no product stands out"):
        View.of(flat_plate(200, 200).pixels)


@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize(
    "shape", ["small and off centre", "rounded and tight", "waisted and tight"]
)
def test_polarity_is_found_however_the_product_is_cropped(shape, flipped):
    mask = Image.new("L", (100, 100))
    draw = ImageDraw.Draw(mask)
    if shape == "small and off centre":
        draw.ellipse((5, 5, 25, 25), 255)
    elif shape == "rounded and tight":
        draw.rounded_rectangle((0, 0, 99, 99), 8, 255)
    else:
        draw.polygon([(0, 0), (99, 0), (90, 50), (99, 99), (0, 99), (9, 50)], 255)
    assert is_inverted(np.abs(flipped - np.array(mask) / 255)) == flipped
