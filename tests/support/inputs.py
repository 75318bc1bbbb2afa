"""Small inputs with known answers."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from carecom_core.imaging.picture import Picture
from carecom_core.products.product import Product, View

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
RED = (200, 30, 30)


def disc(size=(120, 100), colour=RED, hidden=(0, 255, 0)):
    """RGBA, with a colour under the transparency that must never show."""
    image = Image.new("RGBA", size, (*hidden, 0))
    (x, y), radius = (size[0] // 2, size[1] // 2), min(size) * 2 // 5
    ImageDraw.Draw(image).ellipse((x - radius, y - radius, x + radius, y + radius), (*colour, 255))
    return image


def labelled_box(size=(240, 360), text_size=42):
    image = Image.new("RGBA", (size[0] + 40, size[1] + 40))
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle((20, 20, size[0] + 19, size[1] + 19), 14, (20, 90, 160, 255))
    draw.rectangle((30, size[1] * 0.3, size[0] + 9, size[1] * 0.8), (240, 235, 220, 255))
    draw.ellipse((50, 35, 110, 95), (230, 120, 30, 255))
    for row, text in enumerate(("NET 250 ml", "Body wash", "Est. 1987")):
        at = image.width / 2, size[1] * (0.4 + 0.15 * row)
        draw.text(at, text, "black", ImageFont.load_default(text_size), anchor="mm")
    return image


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


def shaded(mask, hidden=(0, 0, 0)):
    """RGBA: a textured product of this shape, with one colour under the transparency."""
    texture = np.array(
        Image.fromarray(noise_plate(12, 12, seed=3).pixels // 2 + 60).resize(mask.size)
    )
    colours = np.where(np.array(mask)[..., None] > 0, texture, np.uint8(hidden))
    return Image.fromarray(np.dstack([colours, mask]))


def trimmed(shape):
    """The mask of a product that reaches every side of its picture."""
    mask = Image.new("L", (120, 100), 255)
    mask.paste(0, {"boot": (45, 0, 120, 62), "frame": (15, 15, 105, 85)}[shape])
    return mask


def product_of(*images):
    arrays = map(np.array, images)
    return Product(tuple(View.of(a[..., :3], a[..., 3], transparent=True) for a in arrays))


def noise_plate(width, height, seed=0, dtype=np.uint8):
    top = np.iinfo(dtype).max
    return Picture(np.random.default_rng(seed).integers(0, top, (height, width, 3), dtype, True))


def flat_plate(width, height, level=128):
    return Picture(np.full((height, width, 3), level, np.uint8))


def save(image, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (Image.fromarray(image.pixels) if isinstance(image, Picture) else image).save(path, **options)
    return path


def pixels(path):
    with Image.open(path) as image:
        return np.array(image.convert("RGB")).astype(int)


def catalogue(folder, products=2, backgrounds=3, size=(160, 120)):
    for n in range(products):
        save(disc(colour=(200, 20 * n % 255, 30)), folder / f"products/p{n}.png")
    for n in range(backgrounds):
        plain = noise_plate(*size, seed=n).pixels // 16 + 120  # So no model reads its light.
        save(Picture(plain), folder / f"backgrounds/b{n}.png")
    rows = [
        f'products/p{p}.png,backgrounds/b{b}.png,"30,30,90,100"'
        for p in range(products)
        for b in range(backgrounds)
    ]
    (folder / "job.csv").write_text("\n".join(["product,background,box", *rows]))
    return folder / "job.csv"


def files_under(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }


def pictures_under(folder):
    return {
        name: content
        for name, content in files_under(folder).items()
        if not name.startswith(("_carecom", "review"))
    }
