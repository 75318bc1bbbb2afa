"""`carecom train-placement`."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from carecom_core.commands import options
from carecom_core.support.terminal import Bar, number_in, whole_number

if TYPE_CHECKING:
    from ftopnet_core.data.labelled import Labelled

RENDERS = 1000


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--studio", type=Path, required=True, metavar="DIR", help="scans, environments and textures"
    )
    add("--photos", type=Path, nargs="+", default=[], metavar="JSON", help="in COCO's format")
    add("--any-licence", action="store_true", help="also photos that are not marked CC BY or freer")
    add("--rgbd", type=Path, metavar="DIR", help="rooms with depth and labels")
    add("--out", type=Path, required=True, metavar="DIR", help="run again to resume")
    add("--renders", type=whole_number(1), default=RENDERS, help=f"default {RENDERS}")
    add("--effort", type=number_in(0, 100), default=1, help="scales the steps")
    options.add_local_models(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from carecom_core.lab.rooms.materials import Assets
    from carecom_core.lab.rooms.rendering import render
    from carecom_core.support.hardware import best_device
    from carecom_core.support.loop import Run
    from carecom_core.support.team import Team
    from ftopnet_core.data.coco import read_coco
    from ftopnet_core.data.rgbd import read_rgbd
    from ftopnet_core.data.rulers import OPEN_LICENCES, labelled_photo
    from ftopnet_core.reading.remake import DataSet, remake
    from ftopnet_core.storage import require_room

    require_room(args.out)
    assets, work = Assets(args.studio), args.out / "training"
    scenes = [scene for path in args.photos for scene in read_coco(path)]
    usable = [each for each in scenes if args.any_licence or each.licence in OPEN_LICENCES]
    if len(usable) < len(scenes):
        options.say(f"note: {len(scenes) - len(usable)} photos are left out for their licence")
    rooms = read_rgbd(args.rgbd, "train") if args.rgbd else []

    renders = {f"{seed:05}": partial(render, assets, seed) for seed in range(args.renders)}
    photos = {each.path.stem: partial(labelled_photo, each) for each in usable}
    depths = {str(n): partial(getattr, each, "labelled") for n, each in enumerate(rooms)}
    sets = [
        DataSet("renders", _saved(work / "renders", renders), share=1, crops=1, least_crop=0.7),
        DataSet("photos", _saved(work / "photos", photos), share=0.35, crops=4, least_crop=0.45),
        DataSet("rgbd", _saved(work / "rgbd", depths), share=0.35, crops=1, least_crop=0.45),
    ]
    alone = Run(Team(best_device()), Bar("training"))
    used = [each for each in sets if each.files]
    remake(used, args.out, args.effort, alone, options.dinov2_of(args), options.clip_of(args))
    print(args.out)


def _saved(folder: Path, makers: Mapping[str, Callable[[], Labelled]]) -> list[Path]:
    paths, bar = [folder / f"{name}.npz" for name in makers], Bar(folder.name)
    for done, (path, make) in enumerate(zip(paths, makers.values(), strict=True), start=1):
        if not path.exists():
            make().save(path)
        bar(done, len(paths))
    return paths
