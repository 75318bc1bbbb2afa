"""The objects of a data set for pretraining: folders of views, or MVImgNet."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from carecom_core.imaging.formats import format_of, is_hidden, list_pictures
from carecom_core.products.cutting.cutter import Cutter
from carecom_core.products.folders import MASK_FOLDERS, ViewFiles, pair_masks
from carecom_core.products.reading import read_view
from carecom_core.renderers.carecom.training.examples import Subject
from carecom_core.support.errors import UserError

FRAMES = "images"
"""MVImgNet keeps an object's frames in CLASS/OBJECT/images."""


def find_subjects(
    root: Path, masks: Path | None = None, cutter: Cutter | None = None
) -> tuple[list[Subject], list[str]]:
    """Every folder under `root` that holds pictures is one object. Also returns notes.

    `masks` is a tree like `root` that holds only masks. With it, a view without one is left out.
    """
    cutter, left_out = cutter or Cutter(), 0
    subjects: list[Subject] = []
    for folder in _folders(root, masks):
        home = folder.parent if folder.name == FRAMES else folder
        views = _views(folder, masks / home.relative_to(root) if masks else home / "masks")
        kept = [view for view in views if view.mask or not masks]
        left_out += len(views) - len(kept)
        if kept:
            subjects.append([partial(read_view, view, cutter) for view in kept])
    if len(subjects) < 2:
        raise UserError(
            f"{root}: holds {len(subjects)} folders of views{' with masks' if masks else ''}; "
            "pretraining needs at least two, since one is held out"
        )
    notes = [f"{left_out} views have no mask in {masks}, and are left out"] if left_out else []
    return subjects, notes


def _folders(root: Path, masks: Path | None) -> Iterator[Path]:
    for name, children, _ in os.walk(root):
        folder = Path(name)
        if FRAMES in children:
            children[:] = [FRAMES]
            continue
        children[:] = sorted(
            child
            for child in children
            if not (is_hidden(folder / child) or child in MASK_FOLDERS or folder / child == masks)
        )
        yield folder


def _views(folder: Path, masks: Path) -> list[ViewFiles]:
    """The mask of 001.jpg is also 001_*.png beside it, or 001.jpg.png or 001.png in `masks`."""
    pictures = list_pictures(folder)
    numbered = {path.stem for path in pictures if path.stem.isdigit() and format_of(path) != "png"}
    beside = {
        number: path
        for path in pictures
        if format_of(path) == "png" and (number := path.stem.partition("_")[0]) in numbered
    }

    def mask_for(view: ViewFiles) -> Path | None:
        photo = view.photo
        apart = filter(Path.is_file, (masks / f"{name}.png" for name in (photo.name, photo.stem)))
        return next(apart, view.mask or beside.get(photo.stem))

    views = pair_masks(path for path in pictures if path not in beside.values())
    return [ViewFiles(view.photo, mask_for(view)) for view in views]
