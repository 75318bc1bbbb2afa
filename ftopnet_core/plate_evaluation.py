"""Whether products rest on the right surface, at their true size, on labelled backgrounds."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean

from scipy.ndimage import minimum_filter

from ftopnet_core.data.plates import CELLS, Item, Plate, free_area
from ftopnet_core.data.scene import read_pixels
from ftopnet_core.evaluation import SIZE_RATIO
from ftopnet_core.kinds import Kind, profile_of
from ftopnet_core.placer import Placer

SMALL_CM, LARGE_CM = 50, 70
"""Nothing longer belongs on a table, and nothing lower on the floor. Those between are left out."""
SENSIBLE_HEIGHTS = 0.04, 0.85
"""At its true size, as shares of the picture's height."""
CLEARANCE, INSET = 0.005, 0.1
Corners = list[float]


@dataclass(frozen=True)
class Trial:
    plate: Plate
    item: Item
    box: Corners
    is_flagged: bool
    has_room: bool
    is_right: bool
    size_ratio: float | None


def right_surface(item: Item) -> str | None:
    if item.stance == "hanging":
        return "wall"
    if item.height_cm * max(1, item.shape) <= SMALL_CM:
        return "table"
    return "floor" if item.height_cm >= LARGE_CM and item.stance == "standing" else None


def is_sensible(item: Item, plate: Plate, kind: str) -> bool:
    """Whether an artist would put it there: seen as the plate is, and neither lost nor too large."""
    if (item.stance == "lying") != (plate.camera == "top-down"):
        return False
    low, high = SENSIBLE_HEIGHTS
    shares = [item.height_cm / ruler.frame_height_cm for ruler in plate.rulers(kind)]
    return not shares or any(low <= share <= high / max(1, item.shape / 1.5) for share in shares)


@cache
def has_room(item: Item, plate: Plate, kind: str) -> bool:
    """Whether some place on that surface would be right, at the size that its rulers give."""
    area = free_area(plate, kind)
    frames = [ruler.frame_height_cm for ruler in plate.rulers(kind)]
    if not frames:
        return bool(area.any())
    tall = item.height_cm / max(frames) * CELLS
    rows = 1 if item.stance == "standing" else round(tall)
    columns = max(1, round(tall * item.shape / plate.shape))
    return bool(minimum_filter(area.numpy(), (max(1, rows), columns), mode="constant").any())


def trials(
    placer: Placer, folder: Path, plates: list[Plate], items: dict[Item, dict[Kind, float]]
) -> Iterator[Trial]:
    """The first box for every sensible pair, with the height and the stance given."""
    seen = {
        item: placer.see_product(
            item.cutout, None, profile_of(beliefs, item.shape, item.height_cm, item.stance)
        )
        for item, beliefs in items.items()
    }
    for plate in plates:
        background = placer.see_background(read_pixels(folder / plate.file))
        for item, product in seen.items():
            if (kind := right_surface(item)) and is_sensible(item, plate, kind):
                places = placer.place(product, background)
                yield judged(
                    plate, item, kind, places.boxes[0].tolist(), is_flagged=bool(places.doubts[0])
                )


def judged(plate: Plate, item: Item, kind: str, box: Corners, *, is_flagged: bool) -> Trial:
    """A standing product's base must be on the surface. Of any other, its whole box must."""
    x1, y1, x2, y2 = box
    shares, area = (INSET, 0.5, 1 - INSET), free_area(plate, kind)
    rows = [y2] if item.stance == "standing" else [y1 + share * (y2 - y1) for share in shares]
    points = [(x1 + share * (x2 - x1), y) for share in shares for y in rows]
    rests = all(area[min(int(y * CELLS), CELLS - 1), int(x * CELLS)] for x, y in points)
    is_clear = min(x1, y1, 1 - x2, 1 - y2) >= CLEARANCE
    frame = plate.frame_height_cm(kind, points[len(points) // 2])
    ratio = (y2 - y1) * frame / item.height_cm if frame else None
    return Trial(
        plate, item, box, is_flagged, has_room(item, plate, kind), rests and is_clear, ratio
    )


def summary(results: list[Trial]) -> dict[str, float]:
    """Percentages. Each surface counts as much as its pairs, and is also given alone."""
    shares = defaultdict(list)
    for trial in results:
        if not trial.has_room:
            shares["flagged, without room"].append(trial.is_flagged)
            continue
        shares["right"].append(trial.is_right)
        shares[f"right, {right_surface(trial.item)}"].append(trial.is_right)
        shares["flagged, of the " + ("right" if trial.is_right else "wrong")].append(
            trial.is_flagged
        )
        if trial.size_ratio:
            shares["true size"].append(_is_near(trial.size_ratio))
    figures = {name: 100 * fmean(values) for name, values in sorted(shares.items())}
    return {"pairs": len(shares["right"])} | figures


def estimates(items: dict[Item, dict[Kind, float]]) -> dict[str, float]:
    """Percentages, when nothing is given."""
    guesses = [
        (item, profile_of(beliefs, item.shape, None, None)) for item, beliefs in items.items()
    ]
    return {
        "products": len(items),
        "height": 100
        * fmean(_is_near(guess.height_cm / item.height_cm) for item, guess in guesses),
        "stance": 100 * fmean(guess.stance == item.stance for item, guess in guesses),
    }


def _is_near(ratio: float) -> bool:
    return abs(math.log(ratio)) <= math.log(SIZE_RATIO)
