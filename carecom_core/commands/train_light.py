"""`carecom train-light`."""

from __future__ import annotations

import argparse
from pathlib import Path

from carecom_core.commands import options
from carecom_core.support.terminal import Bar, number_in, whole_number

SETS, THINGS = 600, 320


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--studio", type=Path, required=True, metavar="DIR", help="scans, environments and textures"
    )
    add("--out", type=Path, required=True, metavar="DIR", help="run again to resume")
    add("--sets", type=whole_number(1), default=SETS, help=f"to light; default {SETS}")
    add("--things", type=whole_number(1), default=THINGS, help=f"to view; default {THINGS}")
    add("--effort", type=number_in(0, 100), default=1, help="scales the steps")
    options.add_local_models(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from carecom_core.lab.rooms.light_lessons import learn_light
    from carecom_core.lab.rooms.materials import Assets
    from carecom_core.support.hardware import best_device
    from carecom_core.support.loop import Run
    from carecom_core.support.team import Team
    from ftopnet_core.storage import require_room

    require_room(args.out)
    assets, alone = Assets(args.studio), Run(Team(best_device()), Bar("training"))
    learn_light(
        assets, args.out, args.sets, args.things, args.effort, alone, options.dinov2_of(args)
    )
    print(args.out)
