"""COCO's instances format."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from ftopnet_core.data.scene import Instance, Scene
from ftopnet_core.support.errors import UserError
from ftopnet_core.support.files import require_file


def read_coco(annotations: Path, images: Path | None = None) -> list[Scene]:
    """The scenes that hold an object. Pictures default to `images/` beside the annotations."""
    require_file(annotations)
    try:
        scenes = _scenes(
            json.loads(annotations.read_bytes()), images or annotations.parent / "images"
        )
    except (ValueError, KeyError, TypeError, ZeroDivisionError) as error:
        raise UserError(f"{annotations}: is not in COCO's instances format ({error!r})") from error
    if not scenes:
        raise UserError(f"{annotations}: has no annotated objects")
    for scene in scenes:
        require_file(scene.path)
    return scenes


def _scenes(coco: dict[str, Any], images: Path) -> list[Scene]:
    names = {category["id"]: category["name"] for category in coco["categories"]}
    pictures = {image["id"]: image for image in coco["images"]}
    instances = defaultdict(list)
    for entry in coco["annotations"]:
        image = pictures[entry["image_id"]]
        x, y, w, h = entry["bbox"]
        corners = zip((x, y, x + w, y + h), (image["width"], image["height"]) * 2, strict=True)
        x1, y1, x2, y2 = (min(max(value / side, 0), 1) for value, side in corners)
        if x2 > x1 and y2 > y1:
            instances[image["id"]].append(
                Instance(
                    names[entry["category_id"]],
                    (x1, y1, x2, y2),
                    entry.get("segmentation") or None,
                    bool(entry.get("iscrowd")),
                )
            )
    return [
        Scene(
            images / image["file_name"],
            (image["width"], image["height"]),
            tuple(instances[key]),
            image.get("license"),
        )
        for key, image in pictures.items()
        if instances[key]
    ]
