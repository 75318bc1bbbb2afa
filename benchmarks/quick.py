"""The things that should take no time: starting, placing, `exact` and finishing; then large inputs."""

import statistics
import tempfile
from pathlib import Path

import numpy as np
from measure import BOTTLE, TABLE, carecom, enlarged, timed

from carecom_core.api import Box, Exact, Product, compose, load_placement, read_product
from carecom_core.finishing.generative import finish
from carecom_core.finishing.stitch import stitch
from carecom_core.imaging.window import Window
from support.host import running_host

BOX = Box(1500, 600, 2100, 1800)


def median(work, times=5):
    return statistics.median(timed(work) for _ in range(times))


def placing(product):
    for method in ("scorer", "both"):
        placement, passes = load_placement(method), []
        plates = [enlarged(TABLE, (3840, 2160), seed=seed) for seed in range(6)]
        placement.placer.backbone.register_forward_hook(lambda *_, passes=passes: passes.append(1))
        products = [Product(product.views, hero) for hero in range(5)]
        seconds = np.array(
            [
                [timed(lambda p=p, b=b, on=placement: on.find(p, b, 5)) for b in plates]
                for p in products
            ]
        )
        print(
            f"placement, {method}: {1000 * np.median(seconds[0, 1:]):.0f} ms a new 4K background, "
            f"{1000 * np.median(seconds[1:, 1:]):.0f} ms a further pair; "
            f"5 x 6 took {len(passes)} DINOv2 passes"
        )


def main():
    with tempfile.TemporaryDirectory() as name:
        folder, product = Path(name), read_product(BOTTLE)
        plate = enlarged(TABLE, (3840, 2160), folder / "input/4k.jpg")
        hero = folder / "input/hero.png"
        enlarged(BOTTLE / "0.png", (1000, 2000), hero)
        print(f"carecom --help: {median(lambda: carecom('--help')):.2f} s")
        inputs = (
            "--product",
            hero,
            "--background",
            folder / "input/4k.jpg",
            "--out",
            folder / "out.png",
        )
        print(
            f"compose, exact, 4K, with a box: "
            f"{median(lambda: carecom('compose', *inputs, '--box', BOX), 3):.2f} s"
        )
        print(
            "compose, exact, 4K, placed: {:.1f} s, {:.1f} GB".format(*carecom("compose", *inputs))
        )
        print(f"library, exact, 4K: {median(lambda: compose(product, plate, BOX)):.2f} s")
        with running_host(folder) as host:
            start = next(
                line
                for line in (folder / "host.log").read_text().splitlines()
                if "seconds:" in line and "CareCom" in line
            )
            print(
                "the pack's share of the host's start:", start.split(" seconds")[0].split()[-1], "s"
            )
            graph = host.graph()
            loaded = {
                "product": graph.CareComLoadProducts(path="hero.png"),
                "background": graph.CareComLoadPictures(path="4k.jpg"),
            }
            graph.CareComSavePicture(
                image=graph.CareComExact(**loaded, box=graph.box(*BOX.corners))
            )
            print(f"nodes, exact, 4K, load to save: {timed(graph.run):.2f} s")

        placing(product)
        layers = Exact().render(product, plate, BOX)
        window = Window.around(layers.box, plate.size, 512)
        drawn = window.cut(layers.onto(plate))
        stitched = stitch(plate, window, drawn)
        print(
            f"stitch, 4K, product 1200 px high: "
            f"{median(lambda: stitch(plate, window, drawn)):.2f} s"
        )
        print(f"finishing it: {median(lambda: finish(stitched, plate, product)):.2f} s", flush=True)

        enlarged(TABLE, (12000, 8400), folder / "vast.jpg")
        vast = (
            "--background",
            folder / "vast.jpg",
            "--box",
            "4500,2000,7000,7000",
            "--out",
            folder / "vast-out.jpg",
        )
        print(
            "100 megapixels: {:.1f} s, {:.1f} GB".format(
                *carecom("compose", "--product", hero, *vast)
            )
        )


if __name__ == "__main__":
    main()
