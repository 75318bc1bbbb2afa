"""Contact sheets of 48 sensible pairs of a shop product and a plate, to grade by eye.

Each is drawn by `exact` three times: with nothing given, in a given box, and on the plate's stage in
`pairs_stages.json`. `pairs.csv` gives that box by its foot and height, as shares of the plate, and
has the model-labelled grade of each.
"""

import argparse
import csv
import json
from collections import defaultdict
from pathlib import Path

from contact_sheet import save_sheets
from PIL import Image

from carecom_core import api
from carecom_core.products.cutting.cutter import Cutter

PAIRS = Path(__file__).with_name("pairs.csv")
STAGES = json.loads(PAIRS.with_name("pairs_stages.json").read_text())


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
    cutter, placement, sheets = Cutter(), api.load_placement(), defaultdict(dict)
    with PAIRS.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            product = api.read_product(args.data / "shop" / row["product"], cutter=cutter)
            plate = api.read_picture(args.data / "plates" / row["plate"])
            name = f"{Path(row['product']).stem} on {Path(row['plate']).stem}"
            staged = api.Scene(plate, stage=api.Stage(**STAGES[row["plate"]]))
            for kind, scene, where in (
                ("automatic", plate, placement),
                ("boxed", plate, given_box(row, product, plate)),
                ("staged", staged, placement),
            ):
                made = api.compose(product, scene, where, models=placement)
                sheets[kind][name + " (flagged)" * bool(made.flags)] = Image.fromarray(
                    made.picture.pixels
                )
    for kind, pictures in sheets.items():
        save_sheets(pictures, args.out / kind, columns=3, rows=4, cell=(540, 380))


if __name__ == "__main__":
    main()
