"""The things that should take no time: starting, placing, `exact` and finishing; then large inputs."""

import os
import re
import statistics
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from measure import BOTTLE, TABLE, carecom, enlarged, running_host, timed

from carecom_core.api import Box, Product, compose, load_placement, read_product
from carecom_core.finishing.generative import finish
from carecom_core.finishing.stitch import stitch
from carecom_core.imaging.window import Window

BOX = Box(1500, 600, 2100, 1800)


def median(work, times=5):
    return statistics.median(timed(work) for _ in range(times))


def placing(product):
    for method in ("scene", "both"):
        placement = load_placement(method)
        plates = [enlarged(TABLE, (3840, 2160), seed=seed) for seed in range(6)]
        products = [Product(product.views, hero) for hero in range(5)]
        seconds = np.array(
            [[timed(partial(placement.find, p, b, 5)) for b in plates] for p in products]
        )
        print(
            f"placement, {method}: {1000 * np.median(seconds[0, 1:]):.0f} ms a new 4K background, "
            f"{1000 * np.median(seconds[1:, 1:]):.0f} ms a further pair, "
            f"{1000 * np.median(seconds[1:, 0]):.0f} ms a new product"
        )


def commands(hero, background, folder):
    command = partial(
        carecom, "compose", product=hero, background=background, out=folder / "out.png"
    )
    print(f"carecom --help: {median(lambda: carecom(help=True)):.2f} s")
    print(f"compose, exact, 4K, with a box, on a new plate: {command(box=BOX)[0]:.1f} s")
    print(f"the same again: {median(lambda: command(box=BOX), 3):.2f} s")
    print("compose, exact, 4K, placed: {:.1f} s, {:.1f} GB".format(*command()))
    enlarged(TABLE, (12000, 8400), vast := folder / "vast.jpg")
    figures = command(background=vast, box="4500,2000,7000,7000", out=folder / "out.jpg")
    print("100 megapixels: {:.1f} s, {:.1f} GB".format(*figures))


def nodes(hero, background, folder):
    with running_host(folder) as host:
        share = re.search(r"([\d.]+) seconds: .*CareCom", (folder / "host.log").read_text())[1]
        print(f"the pack's share of the host's start: {share} s")
        graph = host.graph()
        made = graph.CareComExact(
            product=graph.CareComLoadProducts(path=hero.name),
            background=graph.CareComLoadPictures(path=background.name),
            box=graph.box(*BOX.corners),
        )
        graph.CareComSavePicture(image=made)
        print(f"nodes, exact, 4K, load to save: {timed(graph.run):.2f} s")


def library(product, plate):
    print(f"library, exact, 4K: {median(lambda: compose(product, plate, BOX)):.2f} s")
    made = compose(product, plate, BOX)
    window = Window.around(made.layers.box, plate.size, 512)
    stitching = partial(stitch, plate, window, window.cut(made.picture))
    print(f"stitch, 4K, product 1200 px high: {median(stitching):.2f} s")
    print(f"finishing it: {median(partial(finish, stitching(), plate, product)):.2f} s")


def main():
    with tempfile.TemporaryDirectory() as name:
        os.environ["HF_ASSETS_CACHE"] = name  # No plate has been read before.
        folder, product = Path(name), read_product(BOTTLE)
        hero, background = folder / "input/hero.png", folder / "input/4k.jpg"
        enlarged(BOTTLE / "0.png", (1000, 2000), hero)
        plate = enlarged(TABLE, (3840, 2160), background)
        commands(hero, background, folder)
        nodes(hero, background, folder)
        library(product, plate)
        placing(product)


if __name__ == "__main__":
    main()
