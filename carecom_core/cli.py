"""The `carecom` command."""

from collections.abc import Sequence

from carecom_core.commands import (
    batch,
    compose,
    cut,
    deliver,
    demo,
    download,
    evaluate,
    place,
    review,
    train,
    train_light,
    train_placement,
)
from carecom_core.support.terminal import Parser, run_command

COMMANDS = (
    ("compose", compose.declare, "put one product into one background"),
    ("cut", cut.declare, "cut a product out of its photos, as transparent PNGs"),
    ("place", place.declare, "print where a product belongs in each background"),
    ("batch", batch.declare, "put every product into every background; run again to resume"),
    ("review", review.declare, "approve, reject, move and remake a job's pictures in a browser"),
    ("deliver", deliver.declare, "export the approved pictures, with crops and a contact sheet"),
    ("finetune", train.declare_finetune, "train an adapter on a few photos of a product"),
    ("pretrain", train.declare_pretrain, "train the calibrators on many objects"),
    ("evaluate", evaluate.declare, "run the paper's protocol on a folder in MureCom's layout"),
    ("download", download.declare, "fetch ObjectStitch.pth (5.2 GB)"),
    ("demo", demo.declare, "render a product and a table, and composite them"),
    ("miniature", train.declare_miniature, "train the teaching model again, from nothing"),
    ("train-placement", train_placement.declare, "render rooms, and train placement on them"),
    ("train-light", train_light.declare, "render lit sets, and learn to read light and views"),
)


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="carecom", description="Put products into photographs.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, declare, summary in COMMANDS:
        declare(commands.add_parser(name, help=summary, description=summary.capitalize() + "."))
    return run_command(parser, argv)
