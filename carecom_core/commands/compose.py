"""`carecom compose`."""

from __future__ import annotations

import argparse
from pathlib import Path

from carecom_core.commands import options
from carecom_core.support.errors import UserError, about
from carecom_core.support.files import require_writable
from carecom_core.support.terminal import Bar


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--product", type=Path, required=True, metavar="P", help=options.PRODUCT_HELP)
    add("--background", type=Path, required=True, metavar="FILE")
    add("--out", type=Path, required=True, metavar="FILE", help=".png, .jpg, .tif or .webp")
    add("--box", metavar="X1,Y1,X2,Y2", help="in pixels; without one, placement chooses")
    add("--in-front", type=Path, metavar="MASK", help="white on things that hide the product")
    options.add_facts(parser)
    options.add_rendering(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from carecom_core import api
    from carecom_core.imaging.export import write_layers
    from carecom_core.imaging.masks import fit_mask
    from carecom_core.products.mask_files import read_mask

    options.require_no_idle_options(args)
    _require_output(args)
    background = api.read_picture(args.background)
    box = api.Box.parse(args.box) if args.box is not None else None
    with about(args.background):
        box = box and box.inside(background.size)
    if (in_front := read_mask(args.in_front) if args.in_front else None) is not None:
        with about(args.in_front):
            in_front = fit_mask(in_front, background.size)
    require_writable(args.out)

    renderer = options.renderer_of(args, Bar("drawing"))
    product = api.read_product(
        args.product,
        args.view,
        hero_only=renderer.views == "hero",
        facts=options.facts_of(args),
        cutter=options.cutter_of(args),
    )
    where = box or options.placement_of(args)
    composite = api.compose(product, background, where, renderer, args.seed, in_front)
    api.write_picture(args.out, composite.picture)
    if args.layers:
        write_layers(args.out, composite.layers, background, args.layers)
    for note in background.notes:
        options.say(f"note: {args.background}: {note}")
    options.say_flags(args.out, composite.flags)
    print(args.out)


def _require_output(args: argparse.Namespace) -> None:
    from carecom_core.imaging.files import require_format
    from carecom_core.products.folders import files_of

    require_format(args.out)
    inputs = [args.background, *files_of(args.product)]
    if args.out.exists() and any(path.exists() and args.out.samefile(path) for path in inputs):
        raise UserError(f"{args.out}: is one of the inputs; name another file for the result")
