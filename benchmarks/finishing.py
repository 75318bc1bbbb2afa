"""Spoil real products in known ways, finish them, and compare with the unspoilt picture."""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from carecom_core.api import Box, Exact, Look, Picture, Product, View, read_picture, read_product
from carecom_core.finishing.generative import finish
from carecom_core.finishing.stitch import as_edit
from carecom_core.imaging.pixels import blur, luminance, mix, to_depth
from carecom_core.imaging.window import Window
from carecom_core.renderers.contract import Order
from carecom_core.scene.scene import Scene
from ftopnet_core.data.murecom import read_murecom

SIZE = 512
HARMLESS = "nothing", "new light", "unseen view"
CASES = (
    "blur",
    "scrambled detail",
    "colour cast",
    "new view and blur",
    "repainted surround",
    "all",
    *HARMLESS,
)


def jumbled(picture, rng, reach, grain):
    shifts = [blur(rng.standard_normal(picture.shape[:2], np.float32), grain) for _ in range(2)]
    at = np.indices(picture.shape[:2]) + np.stack([reach * s / s.std() for s in shifts])
    return np.dstack(
        [
            ndimage.map_coordinates(c, at, order=1, mode="nearest")
            for c in np.moveaxis(picture, 2, 0)
        ]
    )


def turned(view, rng):
    """The view through a mild change of perspective."""
    image = Image.fromarray(np.dstack([to_depth(view.pixels, np.uint8), view.matte]))
    width, height = image.size
    corners = (
        np.array([[0, 0], [0, 1], [1, 1], [1, 0]]) * 1.2 - 0.1 + rng.uniform(-0.07, 0.07, (4, 2))
    )
    quad = (corners * [width, height]).ravel().tolist()
    rgba = np.array(
        image.transform(image.size, Image.Transform.QUAD, quad, Image.Resampling.BICUBIC)
    )
    return View.of(rgba[..., :3], rgba[..., 3], transparent=True)


def make_case(case, product, plate, rng):
    """The references, the true picture, what a model might have drawn, its box and its matte."""
    shown = turned(product.hero, rng) if case in {"new view and blur", "all"} else product.hero
    references = Product(product.views[1:]) if case == "unseen view" else product
    order = Order(Product((shown,)), Scene(plate), Box(116, 116, 396, 396))
    layers = Exact(Look(match=0, cast_shadow=0)).render(order)
    matte = layers.box.placed(layers.product.alpha, plate.size)
    truth = layers.onto(plate).pixels
    if case in {"new light", "all"}:
        truth = mix(
            truth,
            (truth * np.linspace(0.55, 1.15, SIZE, dtype=np.float32)[:, None]).clip(0, 1),
            matte,
        )
    spoilt = truth
    if case in {"scrambled detail", "all"}:
        spoilt = jumbled(spoilt, rng, 1.5, 1.5)
    if case in {"blur", "new view and blur", "all"}:
        spoilt = blur(spoilt, 1.0 if case == "all" else 2.0)
    if case in {"colour cast", "all"}:
        cast = rng.permutation([1.08, 0.98, 0.9]).astype(np.float32)
        spoilt = spoilt * cast / luminance(cast)  # Brightness counts as the model's own light.
    surround = truth
    if case in {"repainted surround", "all"}:
        bare = mix(truth, plate.pixels, matte)
        repainted = blur(jumbled(bare, rng, 2, 5), 1.0) + rng.uniform(-0.03, 0.03, 3).astype(
            np.float32
        )
        surround = mix(truth, repainted, layers.box.mask(plate.size))
    return references, truth, mix(surround, spoilt, matte).clip(0, 1), layers.box, matte


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--murecom", type=Path, required=True)
    parser.add_argument("--object", type=int, default=2, help="1 was used in development")
    parser.add_argument("--every", type=int, default=1, help="take every Nth category")
    parser.add_argument("--sheets", type=Path, help="save truth, spoilt and finished side by side")
    args = parser.parse_args()
    errors, sheets, seconds = defaultdict(list), defaultdict(list), []
    for index, category in enumerate(read_murecom(args.murecom)[:: args.every]):
        product = read_product(category.products[args.object - 1]).converted(None)
        path, corners = category.backgrounds[args.object]
        photo = read_picture(path)
        plate = Picture(
            Window.around(Box(*corners).inside(photo.size), photo.size, SIZE, 3).cut(photo)
        )
        for case in CASES:
            references, truth, drawn, box, matte = make_case(
                case, product, plate, np.random.default_rng(index)
            )
            started = time.perf_counter()
            layers = finish(as_edit(plate, Picture(drawn), box), plate, references)
            seconds.append(time.perf_counter() - started)
            result = layers.onto(plate).pixels
            where = (
                (matte < 0.01) & (box.mask(plate.size) > 0)
                if case == "repainted surround"
                else matte > 0.99
            )
            before, after = (255 * np.abs(p - truth)[where].mean() for p in (drawn, result))
            errors[case].append((before, after, bool(layers.flags)))
            sheets[case].append(
                np.hstack([p[100:412:2, 100:412:2] for p in (truth, drawn, result)])
            )
    print("case | error before | after | worst increase | flagged")
    for case, rows in errors.items():
        before, after, flagged = np.array(rows).T
        print(
            f"{case} | {before.mean():.2f} | {after.mean():.2f} | "
            f"{(after - before).max():+.2f} | {flagged.sum():.0f} of {len(rows)}"
        )
        if args.sheets:
            args.sheets.mkdir(exist_ok=True)
            sheet = np.vstack(
                [np.hstack(sheets[case][n : n + 4]) for n in range(0, len(rows) - 3, 4)]
            )
            Image.fromarray(to_depth(sheet, np.uint8)).save(args.sheets / f"{case}.png")
    print(f"median time: {np.median(seconds):.2f} s")


if __name__ == "__main__":
    main()
