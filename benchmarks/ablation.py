"""The CareCom paper's Table 3, on the miniature and on objects that it never saw.

Each row is finetuned on five photos of each object, and then draws it in new settings. The last line
is JSON: how much of the ObjectStitch row's error inside the box CareCom removes.
"""

import argparse
import json
import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from ablation_rows import BASELINE, FULL, Protocol, study

from carecom_core.api import Picture, Recipe, write_picture
from carecom_core.lab.evaluation.plots import distance_plot, strip
from carecom_core.lab.miniature import CHECKPOINT, GUIDANCE
from carecom_core.renderers.carecom.switches import TABLE_3

TURNS = (0, 10), (10, 25), (25, 180)
"""Degrees from the nearest reference."""
SHOWN = 10


def values(outcomes, row, measure="error"):
    """(objects, settings), for the objects that drew this row."""
    return np.array([each.scores[row][measure] for each in outcomes if row in each.scores])


def paired(outcomes, row, against, measure="error"):
    """The mean change, its standard error over objects, and the mean that it is a change from."""
    both = [each for each in outcomes if {row, against} <= each.scores.keys()]
    base = values(both, against, measure)
    changes = (values(both, row, measure) - base).mean(axis=1)
    return changes.mean(), changes.std(ddof=1) / len(changes) ** 0.5, base.mean()


def reduction(outcomes, row, against=BASELINE):
    """In per cent of the error, with its standard error."""
    change, error, base = paired(outcomes, row, against)
    return float(-100 * change / base), float(100 * error / base)


def comparison(outcomes, row, against, measures):
    changes = (paired(outcomes, row, against, measure) for measure in measures)
    cells = ["{:+.1f}% ± {:.1f}".format(*reduction(outcomes, row, against))]
    return cells + [f"{change:+.1f} ± {error:.1f}" for change, error, _ in changes]


def print_tables(outcomes, measures):
    print("row", "objects", "error", "error removed", *measures, sep=" | ")
    for row in outcomes[0].scores:
        errors = values(outcomes, row)
        cells = ["", *(f"{values(outcomes, row, each).mean():.1f}" for each in measures)]
        cells = cells if row == BASELINE else comparison(outcomes, row, BASELINE, measures)
        print(row, len(errors), f"{errors.mean():.1f}", *cells, sep=" | ")
    if measures:
        for name in ("no finetune", "one reference"):
            cells = comparison(outcomes, FULL, f"{FULL}, {name}", measures)
            print(f"{FULL} against itself with {name}", *cells, sep=" | ")

    print("\ndegrees from the nearest reference", "pictures", BASELINE, FULL, sep=" | ")
    turns = np.array([each.turns for each in outcomes])
    for low, high in TURNS:
        if (chosen := (low <= turns) & (turns < high)).any():
            errors = (f"{values(outcomes, row)[chosen].mean():.1f}" for row in (BASELINE, FULL))
            print(f"{low} to {high}", chosen.sum(), *errors, sep=" | ")


def mean_distances(outcomes):
    def mean(kind, part):
        return np.mean([each.distances[kind][part] for each in outcomes], axis=0)

    return {kind: (mean(kind, 0), mean(kind, 1)) for kind in outcomes[0].distances}


def write_pictures(outcomes, folder):
    """The first setting of the first objects: none is chosen for how it looks."""
    shown = outcomes[:SHOWN]
    rows = {"ground truth": [each.truths[0] for each in shown]}
    rows |= {row: [each.pictures[row][0] for each in shown] for row in TABLE_3}
    write_picture(folder / "table-3.png", Picture(strip(rows)))
    write_picture(folder / "figure-5.png", Picture(distance_plot(mean_distances(outcomes))))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=0, help="invents the objects, their settings and the noise")
    add("--full", action="store_true", help="add DINO, pose error, the controls and the ceilings")
    add("--objects", type=int, default=20)
    add("--inner-objects", type=int, help="for the three middle rows; default 3, or all if --full")
    add("--settings", type=int, default=6, help="for each object")
    add("--finetune-steps", type=int, default=60)
    add("--steps", type=int, default=10)
    add("--guidance", type=float, default=GUIDANCE)
    add("--checkpoint", type=Path, default=CHECKPOINT)
    add("--pictures", type=Path, metavar="DIR", help="with --full")
    args = parser.parse_args()

    inner = args.inner_objects or (args.objects if args.full else 3)
    recipe = Recipe(steps=args.steps, guidance=args.guidance)
    with ProcessPoolExecutor(min(os.cpu_count(), 8), get_context("spawn")) as pool:
        futures = []
        for number in range(args.objects):
            rows = tuple(TABLE_3) if number < inner else (BASELINE, FULL)
            protocol = Protocol(
                args.checkpoint, args.finetune_steps, args.settings, recipe, rows, args.full
            )
            name, noise = f"unseen/{args.seed}/{number}", abs(args.seed) * args.objects + number
            futures.append(pool.submit(study, name, noise, protocol))
        outcomes = [future.result() for future in futures]

    print_tables(outcomes, ("DINO", "pose") if args.full else ())
    print("\ndistance to the true features | original | calibrated, at each step")
    for kind, (original, by_step) in mean_distances(outcomes).items():
        print(kind, f"{original:.2f}", " ".join(f"{each:.2f}" for each in by_step), sep=" | ")
    if args.pictures:
        write_pictures(outcomes, args.pictures)
    percent, error = reduction(outcomes, FULL)
    print(
        json.dumps(
            {"error_reduction_percent": round(percent, 2), "standard_error": round(error, 2)}
        )
    )


if __name__ == "__main__":
    main()
