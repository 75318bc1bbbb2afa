"""Cutting out: against true masks, and as pictures to grade by eye.

Every third item of each set is held out. Choose no setting on those.
"""

import argparse
import csv
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from contact_sheet import on_colour, save_sheets
from scipy import ndimage
from sweeps import on_a_sweep

from carecom_core.imaging.masks import fit_mask
from carecom_core.products.cutting.cutter import Cutter
from carecom_core.products.cutting.prompts import overlap
from carecom_core.products.folders import ViewFiles
from carecom_core.products.mask_files import read_mask
from carecom_core.products.reading import read_sources

GRADES = Path(__file__).with_name("cutting_grades.csv")
EDGE_BAND = 3


@dataclass
class Case:
    """One product: its photos, and the true alpha of each if that is known."""

    name: str
    photos: list
    truths: list


def shop_rows(data, *forms):
    with (data / "shop/index.csv").open(encoding="utf-8") as index:
        rows = list(csv.DictReader(index))
    return [[row["file"] for row in rows if row["form"] == form] for form in forms]


def shop(data, _):
    for names in shop_rows(data, "packshot", "busy", "baked-shadow"):
        yield from ((n, Case(name, [data / "shop" / name], [None])) for n, name in enumerate(names))


def mattes(data, _):
    for n, name in enumerate(*shop_rows(data, "matte")):
        truth = read_mask(data / "shop/mattes" / f"{Path(name).stem}.png")
        yield n, Case(name, [data / "shop" / name], [truth])


def murecom(data, _):
    for n, category in enumerate(sorted(p for p in (data / "murecom").iterdir() if p.is_dir())):
        for folder in sorted(category.glob("fg*")):
            photos = sorted(folder.glob("*.jpg"))
            truths = [read_mask(photo.with_suffix(".png")) for photo in photos]
            yield n, Case(f"{category.name}-{folder.name}", photos, truths)


def sweeps(data, scratch):
    for n, name in enumerate(*shop_rows(data, "clean")):
        for take in range(2):
            photo = scratch / f"{name.split('.')[0].replace('/', '-')}-{take}.jpg"
            yield n, Case(photo.stem, [photo], [on_a_sweep(data / "shop" / name, take, photo)])


SETS = {"shop": shop, "mattes": mattes, "murecom": murecom, "sweeps": sweeps}


def measure(view, truth):
    """IoU, and alpha's mean error within `EDGE_BAND` pixels of the true outline."""
    alpha = view.matte / 255
    truth = fit_mask(truth, alpha.shape[::-1])
    band = ndimage.morphological_gradient((truth > 0.5).astype(np.uint8), 2 * EDGE_BAND + 1) > 0
    return {
        "iou": float(overlap(alpha > 0.5, truth > 0.5)),
        "edge": np.abs(alpha - truth)[band].mean().item(),
    }


def run(cases, cutter, out):
    results, pictures = [], {}
    for case in cases:
        files = [ViewFiles(photo) for photo in case.photos]  # Without the masks beside them.
        views = cutter.views(read_sources(files, range(len(files))))
        for n, (view, truth) in enumerate(zip(views, case.truths, strict=True)):
            name = case.name + (f"-{n}" if len(views) > 1 else "")
            result = {"name": name, "flags": [flag.message for flag in view.flags]}
            results.append(result if truth is None else result | measure(view, truth))
            pictures[name + " (flagged)" * bool(view.flags)] = on_colour(view)
    save_sheets(pictures, out)
    out.with_suffix(".json").write_text(json.dumps(results, indent=1))
    return results


def summary(results, least_iou):
    figures = ""
    if "iou" in results[0]:
        iou, edge = (np.array([result[key] for result in results]) for key in ("iou", "edge"))
        good, figures = (
            iou >= least_iou,
            f"; mean IoU {iou.mean():.3f}, edge error {edge.mean():.3f}",
        )
    else:
        with GRADES.open(encoding="utf-8") as file:
            grades = {row["file"]: row["grade"] for row in csv.DictReader(file)}
        good = np.array([grades.get(result["name"]) == "clean" for result in results])
    flagged = np.array([bool(result["flags"]) for result in results])
    return (
        f"{good.sum()} of {len(good)} good; flagged {flagged[~good].sum()} of the {(~good).sum()} "
        f"others and {flagged[good].sum()} good ones{figures}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds shop/ and murecom/")
    parser.add_argument("--out", type=Path, required=True, help="for the sheets and each result")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--parts", nargs="+", choices=("tuning", "held-out"), default=["tuning"])
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        cutter = Cutter(cache_folder=Path(scratch))
        for name in args.sets:
            for part in args.parts:
                numbered = SETS[name](args.data, Path(scratch))
                cases = (case for n, case in numbered if (n % 3 == 2) == (part == "held-out"))
                results = run(cases, cutter, args.out / f"{name}-{part}")
                print(
                    f"{name}, {part}: {summary(results, 0.97 if name == 'sweeps' else 0.9)}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
