"""`carecom batch`."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

from carecom_core.commands import options
from carecom_core.renderers.carecom.training.settings import Settings
from carecom_core.support.terminal import Bar, whole_number


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--products", type=Path, metavar="DIR", help="pictures, and folders of views")
    add("--backgrounds", type=Path, metavar="DIR")
    add("--table", "--csv", type=Path, metavar="CSV", help="rows of product, background and more")
    add("--out", type=Path, required=True, metavar="DIR")
    add(
        "--format",
        type=str.lower,
        choices=("png", "jpg", "jpeg", "tif", "tiff", "webp"),
        default="png",
    )
    add("--variants", type=whole_number(1, 100), default=1, help="pictures for each pair")
    add("--dry-run", action="store_true", help="list the work and every bad input; write nothing")
    add(
        "--finetune",
        type=whole_number(1),
        nargs="?",
        const=Settings.steps,
        metavar="STEPS",
        help="train an adapter for each product that lacks one",
    )
    add("--redraw", action="store_true", help="draw again what an earlier release drew")
    options.add_rendering(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from carecom_core.jobs import runner
    from carecom_core.jobs.dry_run import dry_run
    from carecom_core.jobs.job import Job, Placing
    from carecom_core.jobs.plan import Sources, plan
    from carecom_core.jobs.review import review_path
    from carecom_core.jobs.store import Store

    options.require_no_idle_options(args)
    sources = Sources(
        args.products, args.backgrounds, args.table, args.seed, args.view, args.variants
    )
    planned = plan(sources, args.out)
    renderer = options.renderer_of(args, untrained_when="where a product has no adapter, ")
    placing = Placing(
        cache(partial(options.placement_of, args)), args.method, args.placement_weights
    )
    cutter = options.cutter_of(args)
    job = Job(
        planned,
        args.out,
        renderer,
        placing,
        args.format,
        args.layers,
        cutter=cutter,
        redraw=args.redraw,
    )
    with _shared() as share:
        report = dry_run(job) if args.dry_run else runner.run(job, Bar("pictures"), share)
        for line in report.lines():
            (options.say if line.startswith(("failed", "flagged", "note", "kept")) else print)(line)
        if not args.dry_run:
            print(review_path(Store(args.out)), flush=True)
    return 1 if report.failed else 0


@contextmanager
def _shared() -> Iterator[tuple[int, int]]:
    """This process's rank and the number of processes, which all leave together.

    The launcher kills them all as soon as one ends with a failure.
    """
    if "WORLD_SIZE" not in os.environ:  # A lone exact job with boxes has no need of torch.
        yield 0, 1
        return
    from carecom_core.support.team import Team

    team = Team.launched()
    yield team.rank, team.size
    team.gather(None)
