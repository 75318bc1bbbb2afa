"""`carecom demo`."""

import argparse
from pathlib import Path


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("demo"), metavar="DIR")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from carecom_core import api
    from carecom_core.imaging.files import write_pictures
    from carecom_core.lab.miniature.showcase import miniature_inputs, showcase
    from carecom_core.lab.studio.demo import BOX, demo_inputs

    out = args.out
    write_pictures(out, demo_inputs())
    product = api.read_product(out / "products/bottle")
    composite = api.compose(product, api.read_picture(out / "backgrounds/table.jpg"), BOX)
    write_pictures(out, {"composite.png": composite.picture})
    print(f"{out / 'composite.png'}: the exact renderer")

    inputs = {f"miniature/{name}": picture for name, picture in miniature_inputs().items()}
    write_pictures(out, inputs | {"miniature.png": api.Picture(showcase())})
    print(f"{out / 'miniature.png'}: CareCom on the miniature, a 64 px teaching model")
