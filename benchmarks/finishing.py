"""Finish right pictures and spoilt ones, and compare the results with the truth."""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import finishing_cases as cases
import numpy as np
from contact_sheet import save_sheets
from PIL import Image
from scipy import ndimage

from carecom_core.api import Picture
from carecom_core.finishing.generative import finish
from carecom_core.finishing.stitch import as_edit, stitch
from carecom_core.imaging.pixels import to_depth, to_float

ZONES = "product", "outline", "shadow", "surround"
OUTLINE = 3
"""Pixels to each side of the product's edge."""


def finished(case):
    """The picture before finishing, the picture after, and the flags."""
    drawn = case.drawn
    if case.window:
        truth = Picture(case.truth)
        drawn = stitch(truth, case.window, drawn).onto(truth).pixels
    layers = finish(as_edit(case.plate, Picture(drawn), case.box), case.plate, case.references)
    return drawn, to_float(layers.onto(case.plate).pixels), layers.flags


def zones_of(case):
    """The shadow includes any reflection. The surround is all of the box that is not product."""
    solid, bare = case.matte > 0.99, case.matte < 0.01
    on_product = case.matte > 0.5
    near, inside = (
        each(on_product, 2 * OUTLINE + 1)
        for each in (ndimage.maximum_filter, ndimage.minimum_filter)
    )
    changed = np.abs(case.truth - to_float(case.plate.pixels)).max(axis=2) > 2 / 255
    surround = bare & (case.box.mask(case.plate.size) > 0)
    return dict(zip(ZONES, (solid, near & ~inside, bare & changed, surround), strict=True))


def errors_of(case, drawn, result):
    """In levels: each zone's mean error before and after, and the harm done to the worst pixel."""
    if case.window and np.array_equal(case.drawn, case.window.cut(Picture(case.truth))):
        drawn = case.truth  # Whatever stitching loses of an untouched window counts as harm.
    before, after = (255 * np.abs(picture - case.truth) for picture in (drawn, result))
    zones = zones_of(case)
    zones["whole"] = zones["product"] | zones["outline"] | zones["shadow"]
    means = {
        name: (before[zone].mean(), after[zone].mean()) if zone.any() else (0, 0)
        for name, zone in zones.items()
    }
    return means | {"pixel": (after - before).max()}


def summary(name, rows):
    cells = [name]
    for zone in (*ZONES, "whole"):
        before, after = np.array([row[zone] for row in rows]).T
        cells.append(f"{before.mean():.2f} > {after.mean():.2f} ({(after - before).max():+.1f})")
    pixel = np.array([row["pixel"] for row in rows])
    cells.append(f"{pixel.max():.0f} ({(pixel > 12).sum()})")
    cells.append(f"{sum(row['flagged'] for row in rows)} of {len(rows)}")
    return " | ".join(cells)


def side_by_side(case, drawn, result):
    near = case.box.grown(case.box.height // 2, case.plate.size).slices
    row = np.hstack([picture[near] for picture in (case.truth, drawn, result)])
    return Image.fromarray(to_depth(row, np.uint8))


def parser_of(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="holds murecom/, shop/ and plates/")
    parser.add_argument("--tuning", action="store_true", help="in place of the held-out part")
    return parser


def main():
    parser = parser_of(__doc__)
    parser.add_argument("--cases", nargs="+", help="only these")
    parser.add_argument("--sheets", type=Path, help="save truth, drawn and finished side by side")
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path(tempfile.gettempdir(), "carecom-round-trips"),
        help="keeps the VAE's pictures",
    )
    args = parser.parse_args()
    vae = cases.RoundTrip(args.cache)
    sets = (
        (
            "murecom",
            cases.murecom_subjects(args.data / "murecom", not args.tuning),
            cases.MURECOM_CASES,
        ),
        ("shop", cases.shop_subjects(args.data, not args.tuning), cases.SHOP_CASES),
    )
    print("Each zone: mean error before > after (largest increase).")
    for title, subjects, names in sets:
        rows, sheets = defaultdict(list), defaultdict(dict)
        chosen = [name for name in names if name in (args.cases or names)]
        for index, subject in enumerate(subjects):
            for name in chosen:
                case = cases.make_case(name, subject, np.random.default_rng(index), vae)
                drawn, result, flags = finished(case)
                rows[name].append(errors_of(case, drawn, result) | {"flagged": bool(flags)})
                if args.sheets:
                    sheets[name][subject.name] = side_by_side(case, drawn, result)
        print(title, *ZONES, "whole", "worst pixel (pictures over 12)", "flagged", sep=" | ")
        for name in chosen:
            print(summary(name, rows[name]))
            if args.sheets:
                save_sheets(sheets[name], args.sheets / title / name, 2, 4, (900, 300))


if __name__ == "__main__":
    main()
