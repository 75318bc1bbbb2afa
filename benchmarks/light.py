"""`exact` against traced truth, against the shadows of real plates, and against the clock.

The truth is traced into `--work` once, which needs Mitsuba.
"""

import argparse
import json
import math
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from carecom_core import api
from carecom_core.imaging.pixels import LANCZOS, blur, luminance, resize, to_depth, to_float
from carecom_core.scene.facing import facing
from ftopnet_core.light import TOP_DOWN

NOISE = 1.5
"""Pixels of blur that take the tracer's noise out of both sides of a comparison."""
REACH = 2
"""Shadows are compared within this many times the product's size of it."""
VIEW_SETS = (5, 25, 50, 85), (5, 50, 85), (25, 85)
FOUR_K = 3840, 2160


def cases(studio, work, split, count):
    for seed in range(count):
        if not (path := work / split / f"{seed:03}.npz").exists():
            from light_truth import case

            from carecom_core.lab.rooms.materials import Assets

            path.parent.mkdir(parents=True, exist_ok=True)
            np.savez_compressed(path, **case(Assets(studio, split), seed))
        yield dict(np.load(path))


def view_of(rgba):
    return api.View.of(rgba[..., :3], rgba[..., 3], transparent=True)


def hexadecimal(linear):
    return "#" + bytes(to_depth((linear / linear.max()) ** (1 / 2.2), np.uint8)).hex()


def true_stage(case):
    direction, height, softness, strength = case["light"][:4].tolist()
    light = {
        "shadow_direction": direction,
        "light_height": max(height, 5),
        "shadow_softness": softness,
        "shadow_strength": strength,
        "light_colour": hexadecimal(case["light"][4:7]),
        "ambient_colour": hexadecimal(case["light"][7:]),
    }
    return api.Stage(light=light, pitch=float(case["pitch"]))


def errors(case, made):
    """Root mean squares in 8-bit levels, and the shadow's mass: off its surface, and in all."""
    plate, truth, drawn = (
        255 * to_float(each) for each in (case["plate"], case["truth"], made.picture.pixels)
    )
    box, size, alpha = made.layers.box, made.picture.size, case["cutout"][..., 3]
    around = ~ndimage.binary_dilation(alpha > 0)
    around &= box.grown(REACH * max(box.size), size).mask(size) > 0
    inside = ndimage.binary_erosion(alpha == 255)
    shadow, product = (blur((drawn - truth) * part[..., None], NOISE) for part in (around, inside))
    # What is left of the tracer's noise is white, so its share is known from neighbouring pixels.
    steps = np.diff(truth - plate, axis=1)[around[:, 1:] & around[:, :-1]]
    noise = (steps**2).mean(axis=1).sum() / 2 / (4 * math.pi * NOISE**2)
    mass = luminance(plate - drawn).clip(0) * ~ndimage.binary_dilation(alpha > 0)
    return {
        "shadow": math.sqrt(max(0, (shadow**2).mean(axis=2).sum() - noise) / box.area),
        "product": math.sqrt((product[inside] ** 2).mean()),
        "off": mass[~ndimage.binary_dilation(case["surface"])].sum() / mass.sum(),
    }


def against_truth(all_cases, models):
    scores = defaultdict(list)
    for case in all_cases:
        view = view_of(case["cutout"])
        product = api.Product((view, view_of(case["view5"])), hero_is_named=True)
        plain = api.Scene(api.Picture(case["plate"]))
        read = models.read(plain)
        scenes = {"given": replace(read, stage=true_stage(case)), "read": read, "unread": plain}
        for name, scene in scenes.items():
            renderer = api.Exact(api.Look(read_plate="auto" if scene.setting else "never"))
            made = api.compose(product, scene, view.bounds, renderer, models=models)
            for measure, value in errors(case, made).items():
                scores[f"{measure}, light {name}"].append(value)
                if measure == "shadow" and case["pitch"] <= TOP_DOWN:
                    scores[f"shadow without flat lays, light {name}"].append(value)
        for name in ("given", "read"):
            for heights in VIEW_SETS:
                is_best = picks_best(case, heights, scenes[name], models)
                scores[f"best view of {heights}, camera {name}"].append(is_best)
    for name in sorted(scores):
        print(f"{name}: {np.mean(scores[name]):.3f}")


def picks_best(case, heights, scene, models):
    """Whether the chosen view is the nearest to the angle at which the camera saw the product."""
    heights = np.random.default_rng(int(case["plate"].sum())).permutation(heights)
    product = api.Product(tuple(view_of(case[f"view{height}"]) for height in heights))
    chosen = facing(product, scene, models.angle_of).hero_index
    return chosen == np.abs(heights - case["angle"]).argmin()


def post():
    return api.Product((view_of(np.full((300, 60, 4), 255, np.uint8)),))


def drawn_direction(scene, at):
    """In the picture, 0 up and 90 right: from a post's foot to the middle of its cast shadow."""
    (x, y), tall = np.multiply(at, scene.plate.size), scene.plate.size[1] // 8
    box = api.Box.rounded([x - tall / 10, y - tall, x + tall / 10, y]).grown(0, scene.plate.size)
    shadow = api.compose(post(), scene, box, api.Exact(api.Look(contact_shadow=0))).layers.shadow
    row, column = ndimage.center_of_mass(shadow.box.placed(shadow.alpha, scene.plate.size) + 1e-9)
    lies = scene.pitch == 90
    foot = (box.y1 + box.y2) / 2 if lies else box.y2
    return math.degrees(math.atan2(column - (box.x1 + box.x2) / 2, foot - row))


def against_plates(folder, read):
    misses = []
    for entry in json.loads((folder / "labels.json").read_text()):
        level = [each for each in entry["surfaces"] if each["kind"] != "wall"]
        if entry["shadow"]["direction"] is not None:
            ruler = level[0]["ruler"]
            at = ruler["at"] if ruler else np.mean(level[0]["polygon"], axis=0)
            drawn = drawn_direction(read(api.read_scene(folder / entry["file"])), at)
            misses.append(abs((drawn - entry["shadow"]["direction"] + 180) % 360 - 180))
    within, opposed = np.mean(np.array(misses) <= 45), np.mean(np.array(misses) > 135)
    print(f"{len(misses)} plates: within 45 degrees {within:.0%}, beyond 135 {opposed:.0%}")


def against_the_clock(data, read):
    """A bottle and a chair, half the height of a 4K plate, in soft light and in sun."""
    for plate_name in ("cupbooks.jpg", "beach.jpg"):
        small = api.read_picture(data / "plates" / plate_name).pixels
        scene = read(api.Scene(api.Picture(to_depth(resize(small, FOUR_K, LANCZOS), np.uint8))))
        for name in ("beerbottle.png", "greychair.png"):
            product, box = api.read_product(data / "shop" / name), api.Box(600, 820, 1680, 1900)
            seconds = []
            for _ in range(8):
                started = time.process_time()
                api.compose(product, scene, box)
                seconds.append(time.process_time() - started)
            print(f"{name} on {plate_name} at 4K: {np.median(seconds[1:]):.3f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds studio/, plates/ and shop/")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--split", choices=("test", "train"), default="test")
    parser.add_argument("--cases", type=int, default=36)
    args, models = parser.parse_args(), api.load_placement()
    against_truth(cases(args.data / "studio", args.work, args.split, args.cases), models)
    against_plates(args.data / "plates", models.read)
    against_the_clock(args.data, models.read)


if __name__ == "__main__":
    main()
