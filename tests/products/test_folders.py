import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from safetensors.numpy import load_file

from carecom_core.api import Box, UserError, compose, read_product
from carecom_core.jobs.plan import find_products
from carecom_core.products.folders import ViewFiles
from carecom_core.products.polarity import is_inverted
from carecom_core.products.reading import read_view
from carecom_core.renderers.carecom.model.reference import prepare_reference
from support.inputs import RED, disc, flat_plate, noise_plate, product_of, save, shaded, trimmed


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
        (shaded(disc().getchannel("A")), "is another photo than 0.jpg"),
        (Image.radial_gradient("L").resize((120, 100)), "is another photo than 0.jpg"),
    ],
)
def test_a_bad_mask_is_explained(tmp_path, mask, message):
    save(noise_plate(120, 100), tmp_path / "0.jpg")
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
    assert (
        is_inverted(np.abs(flipped - np.array(mask) / 255), noise_plate(100, 100).pixels) == flipped
    )


@pytest.mark.parametrize("name", ["mug_mask.png", "mug-mask.png", "mask.png", "masks/mug.png"])
def test_a_mask_is_paired_under_any_usual_name(tmp_path, name):
    save(noise_plate(120, 100), tmp_path / "mug.jpg")
    save(disc().getchannel("A"), tmp_path / name)
    assert find_products(tmp_path) == [tmp_path / "mug.jpg"]
    for product in (tmp_path, tmp_path / "mug.jpg"):
        (view,) = read_product(product).views
        assert np.array_equal(view.matte, disc().getchannel("A"))


def test_a_mask_without_its_photo_is_never_a_product(tmp_path):
    with pytest.raises(UserError, match="is a mask without its photo"):
        read_product(save(disc().getchannel("A"), tmp_path / "cup_mask.png"))


def test_a_product_may_be_called_a_mask(tmp_path):
    paths = [save(disc(), tmp_path / name) for name in ("face_mask.png", "mask.png", "soap.png")]
    assert find_products(tmp_path) == paths


@pytest.mark.parametrize("shape", ["boot", "frame"])
def test_a_tightly_trimmed_product_keeps_its_mask(tmp_path, shape):
    save(shaded(trimmed(shape), (255, 255, 255)).convert("RGB"), tmp_path / "0.jpg", quality=95)
    save(trimmed(shape), tmp_path / "0.png")
    assert np.array_equal(read_product(tmp_path).hero.matte, trimmed(shape))


@pytest.mark.parametrize("shape", ["boot", "frame"])
def test_a_tightly_trimmed_transparent_file_is_not_taken_for_a_painted_one(tmp_path, shape):
    path = save(shaded(trimmed(shape)), tmp_path / "0.png")
    assert np.array_equal(read_product(path).hero.matte, trimmed(shape))


@pytest.mark.parametrize("drawn_on", ["stored", "upright"])
@pytest.mark.parametrize("orientation", [2, 3, 6])
def test_a_mask_follows_its_photos_orientation(tmp_path, orientation, drawn_on):
    mask, exif = Image.new("L", (120, 100)), Image.Exif()
    mask.paste(255, (10, 10, 50, 40))
    exif[0x0112] = orientation
    save(shaded(mask, (230, 230, 230)).convert("RGB"), tmp_path / "0.jpg", exif=exif)
    with Image.open(save(mask, tmp_path / "0.png", exif=exif)) as tagged:
        upright = Image.fromarray(np.array(ImageOps.exif_transpose(tagged)))
    save(mask if drawn_on == "stored" else upright, tmp_path / "0.png")
    assert np.array_equal(read_product(tmp_path).hero.matte, upright)


def test_a_mask_that_fits_neither_orientation_better_is_refused(tmp_path):
    mask, exif = Image.new("L", (120, 100)), Image.Exif()
    mask.paste(255, (10, 10, 50, 40))
    exif[0x0112] = 3
    save(noise_plate(120, 100), tmp_path / "0.jpg", exif=exif)
    save(mask, tmp_path / "0.png")
    with pytest.raises(UserError, match="as stored or as turned upright"):
        read_product(tmp_path)


@pytest.mark.parametrize("name", ["clipspace-painted-masked-17.png", "renamed.png"])
def test_a_file_from_the_mask_editor_gives_what_was_painted(tmp_path, name):
    painted = disc().getchannel("A")
    edited = Image.fromarray(np.dstack([noise_plate(120, 100).pixels, ImageOps.invert(painted)]))
    assert np.array_equal(read_product(save(edited, tmp_path / name)).hero.matte, painted)


@pytest.mark.parametrize("colour", [(*RED, 255), (*RED, 100)])
def test_a_product_of_one_pixel_is_explained(tmp_path, colour):
    with pytest.raises(UserError, match=r"dot\.png: .*1 x 1 pixels, too small"):
        read_product(save(Image.new("RGBA", (1, 1), colour), tmp_path / "dot.png"))
