"""`carecom cut`."""

import argparse
from pathlib import Path

from carecom_core.commands import options
from carecom_core.support.errors import UserError


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--product", type=Path, required=True, metavar="P", help=options.PRODUCT_HELP)
    add("--out", type=Path, required=True, metavar="DIR", help="for a transparent PNG of each view")
    add("--view", metavar="NAME", help="cut only this view, by file name or stem")
    add = parser.add_argument_group("to settle one view, in its upright pixels").add_argument
    add("--box", metavar="X1,Y1,X2,Y2", help="around the product")
    add("--keep", action="append", default=[], metavar="X,Y", help="a point on it; repeat for more")
    add("--drop", action="append", default=[], metavar="X,Y", help="a point that is not on it")
    options.add_local_models(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from carecom_core.imaging.box import Box
    from carecom_core.products.cutting.prompts import Prompt, parse_point
    from carecom_core.products.cutting.saving import CutFolder
    from carecom_core.products.folders import files_of, find_hero, find_views, unused_in
    from carecom_core.products.reading import read_sources

    box = None if args.box is None else Box.parse(args.box)
    hint = Prompt(box, tuple(map(parse_point, args.keep)), tuple(map(parse_point, args.drop)))
    files = find_views(args.product)
    wanted = range(len(files)) if args.view is None else [find_hero(files, args.view)]
    if hint and len(wanted) > 1:
        raise UserError(
            f"{args.product}: has {len(files)} views; say with --view which one to settle"
        )

    folder, photos = CutFolder(args.out), [files[index].photo for index in wanted]
    folder.require_room(photos, files_of(args.product))
    options.say_notes(unused_in(args.product))
    views = options.cutter_of(args).views(read_sources(files, wanted, hint))
    for photo, view in zip(photos, views, strict=True):
        written = folder.save(photo, view)
        options.say_flags(written, view.flags)
        print(written)
