"""`carecom deliver`."""

import argparse
from pathlib import Path

from carecom_core.commands import options
from carecom_core.support.terminal import Bar


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", type=Path, metavar="OUT", help="a job's output folder")
    parser.add_argument(
        "--to", type=Path, help="a new folder or .zip; default: a folder beside OUT"
    )
    options.add_crops(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from carecom_core.imaging.crops import parse_crops
    from carecom_core.jobs.delivery import deliver, fresh_place

    to = args.to or fresh_place(args.out.resolve(), "")
    parcels = deliver(args.out, to, parse_crops(args.crop), Bar("pictures"))
    for parcel in parcels:
        for problem in parcel.problems:
            options.say(f"{'flagged' if parcel.links else 'failed'}: {problem}")
    print(to)
    return 0 if all(parcel.links for parcel in parcels) else 1
