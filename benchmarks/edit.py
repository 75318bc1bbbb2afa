"""The `edit` renderer around a stand-in that spoils pictures as edit models are said to.

The stand-in has no skill. This measures the stitch and the finishing, and says nothing of any model.
"""

import argparse
import csv
from functools import partial
from pathlib import Path

import numpy as np
from contact_sheet import save_sheets
from finishing_cases import RoundTrip, given_box
from measure import BOTTLE, TABLE, enlarged, timed
from pairs import PAIRS
from PIL import Image
from scipy import ndimage

from carecom_core import api
from carecom_core.imaging.palette import colour_difference, colour_groups
from carecom_core.imaging.pixels import blur, luminance, mix, resize, to_depth, to_linear
from carecom_core.products.cutting.cutter import Cutter
from carecom_core.renderers.contract import Order
from carecom_core.renderers.edit.comparison import Comparison
from carecom_core.renderers.edit.fusing import fuse
from carecom_core.scene.arranging import Wish, arrange
from support.careless_model import Careless, jumbled, product_matte

READS = 0.9
"""The least correlation of a label's fine detail with the real one's."""
VAE_EVERY = 6


def orders(data, held_out):
    """The pairs of `pairs.csv`. Settings were chosen on every third pair of the tuning plates."""
    with PAIRS.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    reserved = list(dict.fromkeys(row["plate"] for row in rows))[1::3]
    seen = [row for row in rows if row["plate"] not in reserved][::3]
    cutter, models = Cutter(), api.load_placement()
    for row in (row for row in rows if (row not in seen) == held_out):
        plate = api.read_picture(data / "plates" / row["plate"])
        product = api.read_product(data / "shop" / row["product"], hero_only=True, cutter=cutter)
        wish = Wish(given_box(row, product, plate).inside(plate.size))
        yield Path(row["product"]).stem, arrange(product, api.Scene(plate), wish, "auto", models)


def own_light(shown, brief):
    """Good work, which should be kept: a new shadow, and light from one side."""
    matte, box = product_matte(brief), brief.window.inner_box
    rows, columns = np.indices(matte.shape, np.float32)
    rise = (box.y2 - rows) / 0.3
    shadow = ndimage.map_coordinates(matte, [box.y2 - rise, columns + 0.2 * rise], order=1)
    side = 0.9 + 0.2 * (columns - (box.x1 + box.x2) / 2) / box.width
    return shown * mix(1 - 0.45 * blur(shadow, 2.0), side, matte)[..., None]


def ragged(shown, brief):
    """The whole window scrambled, outlines and background too."""
    return jumbled(shown, np.random.default_rng(0), 2.0, 3.0)


def models(rng, vae):
    careless = partial(Careless, tuple(rng.uniform(-16, 16, 2)), rng.uniform(0.97, 1.03))
    cases = {
        "careless": careless(),
        "careless, with its own light": careless(paint=own_light),
        "careless, and all of it ragged": careless(paint=ragged),
    }
    if vae:
        cases["careless, through a VAE"] = careless(paint=lambda shown, _: vae(shown))
    return cases


def drift_left(brief, model, motion):
    size = brief.window.size
    corners = np.multiply([(0, 0), (0, 1), (1, 0), (1, 1)], size)
    true = (corners - np.divide(size, 2)) * (model.zoom - 1) + model.shift
    return np.abs(np.c_[corners, np.ones(4)] @ motion.steps(size).T - true).max()


def measured(brief, model):
    drawn, plate, window = model.draw(brief), brief.plate, brief.window
    layers, exact = fuse(brief, drawn), brief.rough.onto(plate)
    picture, seen = layers.onto(plate), Comparison.of(brief, drawn)
    outside = ~layers.edit_mask(plate.size)
    assert np.array_equal(picture.pixels[outside], plate.pixels[outside])

    truth = exact.crop(window.region)
    if model.paint is own_light:
        truth = truth * resize(own_light(np.ones_like(drawn), brief), window.region.size)
    error = np.abs(picture.crop(window.region) - truth)[brief.room.within(window.region).slices]
    ours, real = picture.crop(brief.body.box), exact.crop(brief.body.box)
    inside = ndimage.binary_erosion(brief.body.alpha > 0.98, iterations=2)
    differences = colour_difference(to_linear(ours), to_linear(real))
    colours = [np.median(differences[group]) for group in colour_groups(real, inside)]
    details = [(tone - blur(tone, 1.5))[inside] for tone in map(luminance, (ours, real))]
    reads = np.corrcoef(*details)[0, 1] >= READS
    figures = {
        "drift left, px": drift_left(brief, model, seen.motion),
        "CIEDE2000": max(colours),
        "error, levels": 255 * error.mean(),
        "own pixels": seen.keeps_outline,
        "label reads": reads,
        "flagged": bool(set(layers.flags) - set(brief.rough.flags)),
        "lost unflagged": not reads and "lettering" not in {flag.kind for flag in layers.flags},
    }
    shown = resize(drawn[brief.room.within(window.region, window.size).slices], brief.room.size)
    strip = np.hstack([exact.crop(brief.room), shown, picture.crop(brief.room)])
    return figures, Image.fromarray(to_depth(strip, np.uint8))


def quality(args):
    results, sheets, vae = {}, {}, args.vae and RoundTrip(args.vae)
    for number, (name, order) in enumerate(orders(args.data, not args.tuning)):
        brief, rng = api.Brief.of(order), np.random.default_rng(number)
        for case, model in models(rng, None if number % VAE_EVERY else vae).items():
            figures, sheets.setdefault(case, {})[name] = measured(brief, model)
            results.setdefault(case, []).append(figures)
    for case, rows in results.items():
        columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        cells = (
            f"{name} {x.sum()}" if x.dtype == bool else f"{name} {x.mean():.2f} to {x.max():.2f}"
            for name, x in columns.items()
        )
        print(f"{case} ({len(rows)})", *cells, sep=" | ")
        if args.out:
            save_sheets(sheets[case], args.out / case, columns=3, rows=6, cell=(640, 250))


def overhead(order, drawn, look):
    """All that is ours: the rough picture, the window, mask and views, the stitch and the painting."""
    brief = api.Brief.of(order)
    brief.mask()
    brief.views(2)
    fuse(brief, drawn, look).onto(brief.plate)


def speed():
    plate, photo = enlarged(TABLE, (3840, 2160)), enlarged(BOTTLE / "0.png", (800, 1600))
    product = api.Product((api.View.of(photo.pixels, photo.alpha, transparent=True),))
    for height in (540, 900, 1400):
        order = Order(product, api.Scene(plate), api.Box(1500, 1900 - height, 2300, 1900))
        drawn = Careless(paint=own_light).draw(api.Brief.of(order))
        for path, look in (("in place", api.Look()), ("redrawn", api.Look(detail_back=0.99))):
            seconds = min(timed(partial(overhead, order, drawn, look)) for _ in range(3))
            print(f"4K, a product {height} px high, {path}: {seconds:.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="holds shop/ and plates/; or time it")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--vae", type=Path, metavar="CACHE", help="add a trained VAE's round trip")
    parser.add_argument("--out", type=Path, help="for contact sheets")
    args = parser.parse_args()
    quality(args) if args.data else speed()


if __name__ == "__main__":
    main()
