"""`carecom place`."""

import argparse
import json
from pathlib import Path

from carecom_core.commands import options
from carecom_core.support.errors import about
from carecom_core.support.terminal import whole_number


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--product", type=Path, required=True, metavar="P", help=options.PRODUCT_HELP)
    add("--background", nargs="+", action="extend", required=True, metavar="FILE")
    add("--count", type=whole_number(1, 100), default=5, help="boxes for each background")
    options.add_view(parser)
    options.add_facts(parser)
    options.add_seed(parser)
    options.add_placement(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from carecom_core import api
    from carecom_core.imaging.files import read_size
    from carecom_core.products.folders import unused_in

    for name in args.background:
        read_size(Path(name))
    facts, cutter = options.facts_of(args), options.cutter_of(args)
    product = api.read_product(args.product, args.view, hero_only=True, facts=facts, cutter=cutter)
    options.say_notes(unused_in(args.product))
    options.say_flags(args.product, product.flags)
    placement = options.placement_of(args)
    for number, name in enumerate(args.background):
        scene = api.read_scene(Path(name))
        with about(name):
            found = placement.find(product, scene, args.count, args.seed)
        options.say_notes(f"{args.product}: {note}" for note in found.notes if not number)
        boxes = [
            {
                "box": place.box.corners,
                "score": round(place.score, 4),
                "flags": [flag.message for flag in place.flags],
            }
            for place in found.places
        ]
        print(json.dumps({"background": name, "boxes": boxes}), flush=True)
