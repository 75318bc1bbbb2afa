"""Pictures with a known truth for the finishing benchmarks: right ones, and spoilt ones."""

import csv
import hashlib
import io
from dataclasses import dataclass, replace

import numpy as np
from measure import jumbled
from pairs import PAIRS
from PIL import Image
from scipy import ndimage

from carecom_core.api import Box, Exact, Look, Picture, Product, View, read_picture, read_product
from carecom_core.imaging.pixels import blur, luminance, mix, to_depth, to_float
from carecom_core.imaging.window import Window
from carecom_core.products.cutting.cutter import Cutter
from carecom_core.renderers.contract import Order
from carecom_core.scene.scene import Scene
from ftopnet_core.data.murecom import read_murecom

RESOLUTION = 512
USUAL_SIZE = 280
"""Damage is given in pixels of a product of this size, and scaled for others."""
SPOILT = (
    "blur",
    "scrambled detail",
    "colour cast",
    "new view and blur",
    "repainted surround",
    "all",
)
MURECOM_CASES = *SPOILT, "nothing", "new light", "unseen view", "unseen view and cast"
SHOP_CASES = (
    *SPOILT,
    "repainted, long shadow",
    "VAE",
    "nothing",
    "new light",
    "reflection",
    "long shadow",
    "pale on pale",
    "loose box",
    "JPEG",
    "pass-through",
)


@dataclass(frozen=True)
class Subject:
    name: str
    product: Product
    plate: Picture
    box: Box
    look: Look


@dataclass(frozen=True)
class Case:
    references: Product
    plate: Picture
    box: Box
    truth: np.ndarray
    matte: np.ndarray
    drawn: np.ndarray
    """What a model might have drawn: the whole picture, or else the window."""
    window: Window | None = None
    """Set if the model redrew a window of the true picture, as in template 7."""


def murecom_subjects(folder, held_out):
    """Each category's first object is for tuning, and its second is held out."""
    number = 2 if held_out else 1
    for category in read_murecom(folder):
        product = read_product(category.products[number - 1]).converted(None)
        path, corners = category.backgrounds[number]
        photo = read_picture(path)
        window = Window.around(Box(*corners).inside(photo.size), photo.size, RESOLUTION, 3)
        box, look = Box(116, 116, 396, 396), Look(match=0, cast_shadow=0)
        yield Subject(path.parent.parent.name, product, Picture(window.cut(photo)), box, look)


def given_box(row, product, plate):
    """A row gives it by its foot and its height, as shares of the plate."""
    width, height = plate.size
    x, y, tall = (
        float(row["foot_x"]) * width,
        float(row["foot_y"]) * height,
        float(row["height"]) * height,
    )
    half = min(tall * product.hero.aspect / 2, x, width - x)
    return Box(round(x - half), round(y - tall), round(x + half), round(y))


def shop_subjects(data, held_out):
    """The pairs of `pairs.csv`. Every third plate is held out, with its products."""
    with PAIRS.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    reserved, cutter = list(dict.fromkeys(row["plate"] for row in rows))[1::3], Cutter()
    for row in rows:
        if (row["plate"] in reserved) != held_out:
            continue
        photo = read_picture(data / "plates" / row["plate"])
        product = read_product(data / "shop" / row["product"], hero_only=True, cutter=cutter)
        box = given_box(row, product, photo).inside(photo.size)
        near = box.grown(int(1.5 * max(box.size)), photo.size)
        plate, box = Picture(photo.pixels[near.slices]), box.moved(-near.x1, -near.y1)
        yield Subject(row["product"].split(".")[0], product.converted(None), plate, box, Look())


def make_case(name, subject, rng, vae=None):
    product, plate, look = subject.product, subject.plate, subject.look
    shown = turned(product.hero, rng) if name in {"new view and blur", "all"} else product.hero
    references = Product(product.views[1:]) if "unseen view" in name else product
    if name == "reflection":
        look = replace(look, reflection=1)
    if name == "pale on pale":
        plate = camouflaged(plate, shown)
    layers = Exact(look).render(Order(Product((shown,)), Scene(plate), subject.box))
    box, body = layers.box, layers.product
    matte = body.box.placed(body.alpha, plate.size) * box.mask(plate.size)
    ground = sunlit(plate, matte, box, rng) if "long shadow" in name else plate
    truth = to_float(layers.onto(ground).pixels)
    if name in {"new light", "all"}:
        truth = relit(truth, matte, box)

    if name in {"VAE", "pass-through"}:
        window = Window.around(box, plate.size, RESOLUTION)
        canvas = window.cut(Picture(truth))
        drawn = vae(canvas) if name == "VAE" else canvas
        return Case(references, plate, box, truth, matte, drawn, window)
    unit = max(box.size) / USUAL_SIZE
    drawn = spoilt_product(name, truth, unit, rng)
    surround = truth
    if name == "all" or "repainted" in name:
        bare = mix(truth, to_float(plate.pixels), matte)
        repainted = blur(jumbled(bare, rng, 2 * unit, 5 * unit), unit)
        repainted += rng.uniform(-0.03, 0.03, 3).astype(np.float32)
        surround = mix(truth, repainted, box.mask(plate.size))
    drawn = mix(surround, drawn, matte).clip(0, 1)
    if name == "JPEG":
        drawn = compressed(drawn)
    if name == "loose box":
        box = box.grown(max(box.size) // 6, plate.size)
    return Case(references, plate, box, truth, matte, drawn)


def spoilt_product(name, picture, unit, rng):
    if name in {"scrambled detail", "all"}:
        picture = jumbled(picture, rng, 1.5 * unit, 1.5 * unit)
    if name in {"blur", "new view and blur", "all"}:
        picture = blur(picture, unit * (1.0 if name == "all" else 2.0))
    if name == "all" or "cast" in name:
        cast = rng.permutation([1.08, 0.98, 0.9]).astype(np.float32)
        picture = picture * cast / luminance(cast)  # Brightness counts as the model's own light.
    return picture


def turned(view, rng):
    """The view through a mild change of perspective."""
    image = Image.fromarray(np.dstack([to_depth(view.pixels, np.uint8), view.matte]))
    corners = np.array([[0, 0], [0, 1], [1, 1], [1, 0]]) * 1.2 - 0.1
    quad = ((corners + rng.uniform(-0.07, 0.07, (4, 2))) * image.size).ravel().tolist()
    rgba = np.array(
        image.transform(image.size, Image.Transform.QUAD, quad, Image.Resampling.BICUBIC)
    )
    return View.of(rgba[..., :3], rgba[..., 3], transparent=True)


def relit(picture, matte, box):
    """The product under a light that grows from top to bottom."""
    rows = np.arange(len(picture), dtype=np.float32) - (box.y1 + box.y2 - 1) / 2
    gain = 0.85 + 0.6 * rows / (RESOLUTION - 1) * USUAL_SIZE / max(box.size)
    return mix(picture, (picture * gain[:, None, None]).clip(0, 1), matte)


def sunlit(plate, matte, box, rng):
    """The plate with a hard, blue shadow, 1.2 times as long as the product is high."""
    rows, columns = np.indices(matte.shape, np.float32)
    rise = (box.y2 - rows) / 0.35
    at = np.stack([box.y2 - rise, columns - rng.choice([-1.2, 1.2]) * rise])
    shade = blur(ndimage.map_coordinates(matte, at, order=1), 0.7)
    pixels = to_float(plate.pixels)
    return Picture(to_depth(mix(pixels, pixels * [0.5, 0.56, 0.68], shade), plate.pixels.dtype))


def camouflaged(plate, view):
    """The plate, faded and in the product's own colour."""
    colour = np.median(view.swatch[view.swatch[..., 3] > 0.5][:, :3], axis=0)
    pixels = to_float(plate.pixels)
    return Picture(to_depth(colour + 0.15 * (pixels - pixels.mean(axis=(0, 1))), np.uint8))


def compressed(picture):
    file = io.BytesIO()
    Image.fromarray(to_depth(picture, np.uint8)).save(file, "JPEG", quality=85)
    return to_float(np.array(Image.open(file)))


class RoundTrip:
    """Through Stable Diffusion's trained VAE and back. Results are kept in `cache` by content."""

    NAME, REVISION = "stabilityai/sd-vae-ft-mse", "31f26fdeee1355a5c34592e401dd41e45d25a493"

    def __init__(self, cache):
        self.cache, self.model = cache, None

    def __call__(self, picture):
        levels = to_depth(picture, np.uint8)
        path = self.cache / f"{hashlib.sha256(levels.tobytes()).hexdigest()[:24]}.png"
        if not path.exists():
            self.cache.mkdir(parents=True, exist_ok=True)
            Image.fromarray(to_depth(self.decoded(picture), np.uint8)).save(path)
        return to_float(np.array(Image.open(path)))

    def decoded(self, picture):
        import torch
        from diffusers import AutoencoderKL

        if self.model is None:
            self.model = AutoencoderKL.from_pretrained(self.NAME, revision=self.REVISION)
        pixels = torch.from_numpy(2 * picture - 1).permute(2, 0, 1)[None]
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
            decoded = self.model(pixels).sample
        return (decoded[0].permute(1, 2, 0).float().numpy() + 1) / 2
