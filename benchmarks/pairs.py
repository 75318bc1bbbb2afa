"""Contact sheets of 48 sensible pairs of a shop product and a plate, to grade by eye.

Each is drawn by `exact` twice: with nothing given, and with its height and stance on the plate's stage
in `pairs_stages.json`. `pairs.csv` has the model-labelled grade of each.
"""

import argparse
import csv
import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from contact_sheet import save_sheets
from PIL import Image

from carecom_core import api
from carecom_core.products.cutting.cutter import Cutter

PAIRS = Path(__file__).with_name("pairs.csv")
STAGES = json.loads(PAIRS.with_name("pairs_stages.json").read_text())


def facts_in(shop):
    with (shop / "index.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["height_cm"]]
    return {x["file"].split("/")[0]: api.Facts(float(x["height_cm"]), x["stance"]) for x in rows}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds shop/ and plates/")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    cutter, placement, sheets = Cutter(), api.load_placement(), defaultdict(dict)
    facts = facts_in(args.data / "shop")
    with PAIRS.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            product = api.read_product(args.data / "shop" / row["product"], cutter=cutter)
            plate = api.read_picture(args.data / "plates" / row["plate"])
            name = f"{Path(row['product']).stem} on {Path(row['plate']).stem}"
            staged = api.Scene(plate, stage=api.Stage(**STAGES[row["plate"]]))
            measured = replace(product, facts=facts[row["product"]])
            for kind, pair in {"automatic": (product, plate), "staged": (measured, staged)}.items():
                made = api.compose(*pair, placement)
                sheets[kind][name + " (flagged)" * bool(made.flags)] = Image.fromarray(
                    made.picture.pixels
                )
    for kind, pictures in sheets.items():
        save_sheets(pictures, args.out / kind, columns=3, rows=4, cell=(540, 380))


if __name__ == "__main__":
    main()
