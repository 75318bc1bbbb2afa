"""Finishing with other ways of aligning and of segmenting, on the same spoilt pictures."""

import time
from contextlib import ExitStack
from functools import cache
from itertools import islice
from unittest.mock import patch

import finishing_cases as cases
import numpy as np
from finishing import errors_of, finished, parser_of
from skimage.registration import optical_flow_ilk, optical_flow_tvl1
from skimage.segmentation import random_walker

from carecom_core.finishing import register, segment, separate
from carecom_core.imaging.box import Box
from carecom_core.imaging.pixels import blur, resize, size_of
from carecom_core.products.cutting.prompts import Prompt

EDGE, LEAST_PULL, PULL, EVIDENCE, ROUNDS = 0.004, 0.1, 0.4, 0.25, 25


def flow_by(method, alone):
    """`method` for the dense correction; if `alone`, for the quadratic warp as well."""

    def correct_flow(target, source, flow):
        first, second = (p[..., 0] * p[..., -1] for p in (target, register._moved(source, flow)))
        return flow + np.dstack(method(first, second)) / len(target)

    stages = [(register, "correct_flow", correct_flow)]
    if alone:
        stages.append((register, "fit_warp", lambda target, source, warp, *_: warp))
    return stages


def mean_field(odds, picture):
    """A hand-written Potts CRF: neighbours of like colour pull each other to the same side."""
    smooth = blur(picture, 0.5)
    steps = np.diff(smooth, axis=0), np.diff(smooth, axis=1)
    down, across = (LEAST_PULL + np.exp(-(step**2).sum(axis=2) / EDGE) for step in steps)
    belief = np.tanh(blur(odds, 0.8) / 2)
    for _ in range(ROUNDS):
        pull = np.zeros_like(belief)
        pull[1:] += down * belief[:-1]
        pull[:-1] += down * belief[1:]
        pull[:, 1:] += across * belief[:, :-1]
        pull[:, :-1] += across * belief[:, 1:]
        belief = np.tanh(EVIDENCE * odds + PULL * pull)
    return belief > 0


def walk(picture, seeds):
    return random_walker(picture, seeds, mode="bf", channel_axis=2)


@cache
def sam():
    from carecom_core.products.cutting.sam import Sam

    return Sam().eval()


def by_sam(new, old, box, product):
    """SAM's best mask for the box, in place of all the hand-written segmentation."""
    embedding = sam().embed(new)
    grid = embedding.columns, embedding.rows
    masks = embedding([Prompt(box.within(Box(0, 0, *size_of(new)), grid))])
    found = resize(masks.logits[masks.predicted_iou.argmax()], size_of(new)) > 0
    return found if found.any() else None


def lucas_kanade(first, second):
    return optical_flow_ilk(first, second, radius=24, gaussian=True, num_warp=3)


ALIGNING = {
    "Gauss-Newton (in use)": [],
    "optical_flow_ilk alone": flow_by(lucas_kanade, alone=True),
    "optical_flow_tvl1 alone": flow_by(optical_flow_tvl1, alone=True),
    "the quadratic warp, then optical_flow_ilk": flow_by(lucas_kanade, alone=False),
}
SEGMENTING = {
    "watershed (in use)": [],
    "random_walker": [(segment, "grow", walk)],
    "mean-field CRF": [(segment, "settle", mean_field)],
    "SAM": [(separate, "find_product", by_sam)],
}


def with_stages(stages):
    stack = ExitStack()
    for module, name, stage in stages:
        stack.enter_context(patch.object(module, name, stage))
    return stack


def product_error(case):
    return errors_of(case, *finished(case)[:2])["product"][1]


def overlap(case):
    """Of the segmentation alone with the true matte, before any view's outline replaces it."""
    near = case.box.grown(int(separate.CONTEXT * max(case.box.size)), case.plate.size)
    scale = separate.WORKING_SIZE / max(case.box.size)
    small = round(near.width * scale), round(near.height * scale)
    new, old, truth = (
        resize(each, small)
        for each in (case.drawn[near.slices], case.plate.crop(near), case.matte[near.slices])
    )
    found = separate.find_product(new, old, case.box.within(near, small), case.references)
    return 0 if found is None else (found & (truth > 0.5)).sum() / (found | (truth > 0.5)).sum()


def compare(title, variants, measure, pictures):
    print(f"{title}, {len(pictures)} pictures | mean | least | most | seconds")
    for name, stages in variants.items():
        started = time.perf_counter()
        with with_stages(stages):
            values = [measure(case) for case in pictures]
        seconds = (time.perf_counter() - started) / len(pictures)
        figures = np.mean(values), min(values), max(values), seconds
        print(name, *(f"{figure:.3f}" for figure in figures), sep=" | ", flush=True)


def main():
    parser = parser_of(__doc__)
    parser.add_argument("--every", type=int, default=3, help="take every Nth product")
    args = parser.parse_args()
    sets = (
        cases.murecom_subjects(args.data / "murecom", not args.tuning),
        cases.shop_subjects(args.data, not args.tuning),
    )
    subjects = [subject for each in sets for subject in islice(each, 0, None, args.every)]
    spoilt = [cases.make_case("all", s, np.random.default_rng(n)) for n, s in enumerate(subjects)]
    compare("Aligning: error on the product", ALIGNING, product_error, spoilt)
    compare("Segmenting: intersection over union", SEGMENTING, overlap, spoilt)


if __name__ == "__main__":
    main()
