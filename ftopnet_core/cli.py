"""The `ftopnet` command. Models are imported only once a command runs."""

import argparse
import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from ftopnet_core.ftopnet.config import Background, Config, Losses, Output
from ftopnet_core.methods import METHODS
from ftopnet_core.support.errors import UserError
from ftopnet_core.support.terminal import Bar, Parser, refuse_idle, run_command, whole_number

PAPER_STEPS = 46_560
"""Twelve epochs of OPA in batches of 16."""


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="ftopnet", description="Train and measure placement.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    _add_train(commands.add_parser("train", help="train on OPA, or on COCO-format data"))
    _add_evaluate(commands.add_parser("evaluate", help="measure weights on MureCom or OPA"))
    return run_command(parser, argv)


def _add_train(parser: argparse.ArgumentParser) -> None:
    data = parser.add_mutually_exclusive_group(required=True)
    data.add_argument("--opa", type=Path, metavar="DIR", help="train FTOPNet as the paper does")
    data.add_argument(
        "--coco",
        type=Path,
        nargs="+",
        metavar="JSON",
        help="train the scorer, and then FTOPNet from it",
    )
    add = parser.add_argument
    add("--images", type=Path, metavar="DIR", help="default: images/ beside each JSON file")
    add("--out", type=Path, required=True, metavar="DIR", help="run again to resume")
    add("--steps", type=whole_number(1), help=f"FTOPNet's; {PAPER_STEPS} on OPA, else 2000")
    add("--scorer-steps", type=whole_number(0), default=1600, help="0 keeps the shipped scorer")
    add("--batch-size", type=whole_number(2), default=16)
    add("--learning-rate", type=float, help="1e-4 on OPA, else 4e-4")
    add("--size", type=int, choices=(32, 64, 128, 256), help="in pixels; 256 on OPA, else 128")
    add("--seed", type=int, default=0)
    add("--dinov2", type=Path, metavar="DIR", help="a local copy of facebook/dinov2-small")
    add = parser.add_argument_group("the paper's ablations").add_argument
    add("--background-encoder", choices=get_args(Background), default="bfem", help="Table 2")
    add("--draws", type=whole_number(2), default=Losses.draws, help="Z, Table 3")
    add("--no-real-fusion", action="store_true", help="Table 5")
    add("--no-fake-fusion", action="store_true", help="Table 5")
    add("--diversity", type=float, default=Losses.diversity, help="lambda, Tables 5 and 6")
    add("--output", choices=get_args(Output), default="add", help="Table 7")
    parser.set_defaults(run=_train)


def _train(args: argparse.Namespace) -> None:
    from ftopnet_core.data.coco import read_coco
    from ftopnet_core.data.opa import read_opa
    from ftopnet_core.data.pairs import PairSource
    from ftopnet_core.ftopnet.training import Schedule
    from ftopnet_core.retrain import fit_ftopnet, fit_teacher
    from ftopnet_core.storage import require_room
    from ftopnet_core.support.loop import Run

    if args.opa:
        refuse_idle(args, ("images", "scorer_steps", "dinov2"), "with --opa, which has no scorer")
    losses = Losses(
        args.draws, not args.no_real_fusion, not args.no_fake_fusion, diversity=args.diversity
    )
    run = Run(progress=Bar("training"))
    require_room(args.out)
    source: PairSource
    if args.opa:
        source = opa = read_opa(args.opa, "train")
        print(
            f"{len(opa.rows)} rows; {opa.left_out} left out for missing pictures", file=sys.stderr
        )
        size, schedule = 256, Schedule(PAPER_STEPS)
    else:
        scenes = [scene for path in args.coco for scene in read_coco(path, args.images)]
        source = fit_teacher(scenes, args.out, args.scorer_steps, args.seed, args.dinov2, run)
        size, schedule = 128, Schedule(2000, learning_rate=4e-4, freeze_resnet=True)
        losses = replace(losses, matching=20)
    schedule = replace(
        schedule,
        steps=args.steps or schedule.steps,
        learning_rate=args.learning_rate or schedule.learning_rate,
        batch_size=args.batch_size,
        seed=args.seed,
    )
    config = Config(args.size or size, background=args.background_encoder, output=args.output)
    fit_ftopnet(source, args.out, config, losses, schedule, run)


def _add_evaluate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--murecom", type=Path, metavar="DIR", help="first, of five and size, for each method")
    add("--opa", type=Path, metavar="DIR", help="FTOPNet's FID and LPIPS on the test set")
    add("--classifier", type=Path, metavar="FILE", help="TorchScript; adds the paper's accuracy")
    add("--method", choices=METHODS, nargs="+", default=METHODS)
    add("--weights", type=Path, metavar="DIR", help="default: the shipped ones")
    add("--dinov2", type=Path, metavar="DIR", help="a local copy of facebook/dinov2-small")
    parser.set_defaults(run=_evaluate)


def _evaluate(args: argparse.Namespace) -> None:
    if not (args.murecom or args.opa):
        raise UserError("give --murecom DIR, --opa DIR or both")
    if not args.opa:
        refuse_idle(args, ["classifier"], "without --opa")
    if not args.murecom:
        refuse_idle(args, ("method", "dinov2"), "without --murecom")
    from ftopnet_core.data.murecom import read_murecom
    from ftopnet_core.data.opa import read_opa
    from ftopnet_core.evaluation import agreement, load_classifier, paper_metrics
    from ftopnet_core.placer import Placer
    from ftopnet_core.storage import SHIPPED

    def report(data: str, method: str, figures: dict[str, float]) -> None:
        rounded = {name: round(value, 1) for name, value in figures.items()}
        print(json.dumps({"data": data, "method": method} | rounded), flush=True)

    weights = args.weights or SHIPPED
    if args.murecom:
        categories = read_murecom(args.murecom)
        for method in args.method:
            report(
                "MureCom",
                method,
                agreement(Placer(method, weights, args.dinov2).fastest(), categories),
            )
    if args.opa:
        classifier = load_classifier(args.classifier) if args.classifier else None
        opa = read_opa(args.opa, "test")
        report("OPA", "ftopnet", paper_metrics(Placer("ftopnet", weights), opa, classifier))
