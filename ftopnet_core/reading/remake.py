"""From labelled pictures to the reader, FTOPNet and the kinds. Every stage resumes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ftopnet_core.backbone import Backbone
from ftopnet_core.ftopnet.config import Config, Losses
from ftopnet_core.ftopnet.training import Schedule
from ftopnet_core.kinds import read_kinds
from ftopnet_core.reading.examples import Example, example_of
from ftopnet_core.reading.reader import Panel
from ftopnet_core.reading.teaching import ReadPairs
from ftopnet_core.reading.training import train_reader
from ftopnet_core.recogniser import Kinds
from ftopnet_core.retrain import fit_ftopnet
from ftopnet_core.storage import save_kinds, save_reader
from ftopnet_core.support.hardware import wide_range_dtype
from ftopnet_core.support.loop import Run

CONFIG = Config(
    embedding=192,
    foreground_width=64,
    background_width=128,
    depth=2,
    background="dinov2",
    foreground="profile",
)
LOSSES = Losses(draws=24, matching=15, nearness=40)
SCHEDULE = Schedule(steps=9000, batch_size=32, learning_rate=7e-4)
READERS, READER_STEPS = 3, 2000


@dataclass(frozen=True)
class DataSet:
    name: str
    files: Sequence[Path]
    """Each holds a `Labelled`. Its features are kept beside it."""
    share: float
    """Of the reader's batches."""
    crops: int
    least_crop: float


def remake(
    sets: Sequence[DataSet],
    out: Path,
    effort: float,
    run: Run,
    dinov2: Path | None,
    clip: Path | None,
) -> None:
    """`effort` scales the steps."""
    device, kinds = run.team.device, read_kinds()
    backbone = Backbone(dinov2).to(device, wide_range_dtype(device))
    examples = [_examples(each, backbone, run) for each in sets]

    steps = max(2, round(effort * READER_STEPS))
    shares = [(some, each.share) for some, each in zip(examples, sets, strict=True)]
    readers = [
        train_reader(shares, steps, seed, replace(run, state_file=out / f"training/{seed}.state"))
        for seed in range(READERS)
    ]
    save_reader(
        out, Panel(readers), {"steps": steps} | {each.name: len(each.files) for each in sets}
    )
    save_kinds(out, Kinds.embedded(kinds, clip))

    pairs = ReadPairs.of(
        [each for some in examples for each in some], readers[0], kinds, run.progress
    )
    schedule = replace(SCHEDULE, steps=max(2, round(effort * SCHEDULE.steps)))
    fit_ftopnet(pairs, out, CONFIG, LOSSES, schedule, run)


def _examples(data: DataSet, backbone: Backbone, run: Run) -> list[Example]:
    examples, total = [], data.crops * len(data.files)
    for number in range(data.crops):
        for path in data.files:
            examples.append(example_of(path, number, data.least_crop, backbone))
            if run.progress:
                run.progress(len(examples), total, {})
    return examples
