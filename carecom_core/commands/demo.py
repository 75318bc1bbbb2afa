"""`carecom demo`."""

import argparse
from pathlib import Path


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("demo"), metavar="DIR")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from carecom_core import api
    from carecom_core.lab.miniature.showcase import showcase, write_miniature_inputs
    from carecom_core.lab.studio.demo import BOX, write_demo_inputs

    out = args.out
    write_demo_inputs(out)
    product = api.read_product(out / "products/bottle")
    composite = api.compose(product, api.read_picture(out / "backgrounds/table.jpg"), BOX)
    api.write_picture(out / "composite.png", composite.picture)
    print(f"{out / 'composite.png'}: the exact renderer")

    write_miniature_inputs(out / "miniature")
    api.write_picture(out / "miniature.png", api.Picture(showcase()))
    print(f"{out / 'miniature.png'}: CareCom on the miniature, a 64 px teaching model")
