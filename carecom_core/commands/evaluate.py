"""`carecom evaluate`."""

import argparse
from pathlib import Path

from carecom_core.commands import options
from carecom_core.renderers.carecom.training.settings import Settings
from carecom_core.support.terminal import Bar, whole_number


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", type=Path, required=True, metavar="DIR", help="in MureCom's layout")
    add("--out", type=Path, required=True, metavar="DIR", help="for the pictures and table.csv")
    add("--table-3", action="store_true", help="all five rows of the ablation")
    add(
        "--finetune-steps",
        type=whole_number(0),
        default=Settings.steps,
        help="on each object first, as in the paper; 0 for none",
    )
    add("--clip", nargs="?", const="openai", metavar="WEIGHTS", help="add CLIP identity")
    options.add_local_models(parser)
    options.add_seed(parser)
    options.add_model(parser)
    options.add_sampling(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from ftopnet_core.data.murecom import read_murecom

    categories = read_murecom(args.data)
    backend = options.backend_of(args)
    from carecom_core.lab.evaluation.protocol import Protocol
    from carecom_core.lab.evaluation.scores import ClipIdentity, DinoIdentity, Identity
    from carecom_core.renderers.carecom.switches import TABLE_3
    from carecom_core.support.loop import Run

    shared = Run(progress=Bar("evaluating"))  # First: it gives this process its card.
    identities: dict[str, Identity] = {"DINO_fg": DinoIdentity(options.dinov2_of(args))}
    if args.clip:
        identities["CLIP_fg"] = ClipIdentity(args.clip)
    if not args.finetune_steps:
        options.say_if_untrained(backend.base, backend.adapter)
    protocol = Protocol(
        backend,
        TABLE_3 if args.table_3 else {"CareCom": TABLE_3["CareCom"]},
        identities,
        Settings(args.finetune_steps, seed=args.seed) if args.finetune_steps else None,
        args.seed,
        options.cutter_of(args),
    )
    table = protocol.run(categories, args.out, shared)
    if shared.team.leads:
        print(table, end="")
        options.say(
            "note: FOS and QS are left out; they need models that are not part of this pack"
        )
