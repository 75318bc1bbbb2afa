"""Contact sheets of 48 sensible pairs of a shop product and a plate, to grade by eye.

Each is drawn by `exact` twice: where placement puts it, and in a given box. `pairs.csv` gives that
box by its foot and height, as shares of the plate, and has the model-labelled grade of each.
"""

import argparse
import csv
from pathlib import Path

from contact_sheet import save_sheets
from PIL import Image

from carecom_core import api
from carecom_core.products.cutting.cutter import Cutter

PAIRS = Path(__file__).with_name("pairs.csv")


def given_box(row, product, plate):
    width, height = plate.size
    x, y, tall = (
        float(row["foot_x"]) * width,
        float(row["foot_y"]) * height,
        float(row["height"]) * height,
    )
    half = min(tall * product.hero.aspect / 2, x, width - x)
    return api.Box(round(x - half), round(y - tall), round(x + half), round(y))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds shop/ and plates/")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    cutter, placement, sheets = Cutter(), api.load_placement(), {"automatic": {}, "boxed": {}}
    with PAIRS.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            product = api.read_product(
                args.data / "shop" / row["product"], hero_only=True, cutter=cutter
            )
            plate = api.read_scene(args.data / "plates" / row["plate"])
            name = f"{Path(row['product']).stem} on {Path(row['plate']).stem}"
            for kind, where in (
                ("automatic", placement),
                ("boxed", given_box(row, product, plate.plate)),
            ):
                made = api.compose(product, plate, where)
                sheets[kind][name + " (flagged)" * bool(made.flags)] = Image.fromarray(
                    made.picture.pixels
                )
    for kind, pictures in sheets.items():
        save_sheets(pictures, args.out / kind, columns=3, rows=4, cell=(540, 380))


if __name__ == "__main__":
    main()
