"""Version 1 records, read as today's records and decisions.

Version 1 had a record for each format of a picture, with its inputs' full paths. Of a person's
decisions it kept a table's box, and the keys of rejected requests.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import BaseModel

from carecom_core.imaging.files import read_size
from carecom_core.imaging.flags import Flag
from carecom_core.jobs.decision import ANYTHING, Choice, Decision, Rejection, Spot
from carecom_core.jobs.item import OWN_FOLDER
from carecom_core.jobs.record import Record, Request, Stamp
from carecom_core.jobs.source import Source, without_folders
from carecom_core.support.errors import UserError
from carecom_core.support.ownership import name_key

DEFAULT_PLACEMENT = {"method": "scorer", "weights": []}
SHEETS = "review.html", "carecom-review.html"
SHEET_SIGNATURE = b'<meta name="generator" content="ComfyUI-CareCom">'


class RecordV1(BaseModel):
    format_version: Literal[1]
    output: str
    product: str
    background: str
    view: str | None
    adapter: str | None
    variant: int
    request: Request | None
    files: dict[str, Stamp]
    box: tuple[int, int, int, int] | None
    enlargement: float | None
    flags: list[Flag]
    notes: list[str]
    error: str | None
    rejected: list[str]
    finished: str | None
    seconds: float | None

    @property
    def picture(self) -> str:
        return self.output.rpartition(".")[0]


@dataclass(frozen=True)
class Migrated:
    record: Record
    decision: Decision
    files: list[Path]
    """The old records. The first is the one whose thumbnail shows the picture."""


def migrate(old: Iterable[tuple[Path, RecordV1]], out: Path) -> dict[str, Migrated]:
    """By the key of each picture's name."""
    pictures: dict[str, list[tuple[Path, RecordV1]]] = {}
    for path, record in sorted(old, key=lambda each: _precedence(each[1]), reverse=True):
        pictures.setdefault(name_key(record.picture), []).append((path, record))
    return {key: _merged(dict(formats), out) for key, formats in pictures.items()}


def own_sheets(out: Path) -> list[Path]:
    """Version 1 knew its review sheet by a signature alone."""
    sheets = filter(Path.is_file, (out / name for name in SHEETS))
    return [sheet for sheet in sheets if SHEET_SIGNATURE in sheet.read_bytes()[:400]]


def _precedence(record: RecordV1) -> tuple[int, bool, str]:
    """The format that bears a person's decision, and else the latest."""
    return len(record.rejected), bool(record.request and record.request.box), record.finished or ""


def _merged(formats: dict[Path, RecordV1], out: Path) -> Migrated:
    main, *others = formats.values()
    stamps: dict[str, Stamp] = {}
    for each in sorted(formats.values(), key=lambda record: record.finished or ""):
        stamps |= each.files
        if each.request and each.request.key in main.rejected and each is not main:
            stamps[each.output] = stamps[each.output].outdone()  # It shows the rejected picture.

    frame = None
    with suppress(UserError):
        frame = read_size(out / main.output)
    product, background = Path(main.product), Path(main.background)
    named = main.adapter and OWN_FOLDER not in PurePosixPath(main.adapter.replace("\\", "/")).parts
    record = Record(
        request=_without_default_placement(main.request) if main.request else None,
        **main.model_dump(
            exclude={
                "format_version",
                "product",
                "background",
                "adapter",
                "files",
                "error",
                "request",
            }
        ),
        picture=main.picture,
        product=Source.of(product, out),
        background=Source.of(background, out),
        adapter=Source.of(Path(main.adapter), out) if main.adapter and named else None,
        others=[_without_default_placement(each.request) for each in others if each.request],
        edition=1,
        rejections=len(main.rejected),
        files=stamps,
        frame=frame,
        error=main.error and without_folders(main.error, [product.parent, background.parent, out]),
    )
    return Migrated(record, _decision(main, record), list(formats))


def _without_default_placement(request: Request) -> Request:
    """The default has changed since, and that is not the user's doing."""
    kept = {name: value for name, value in request.settings.items() if value != DEFAULT_PLACEMENT}
    return request.model_copy(update={"settings": kept})


def _decision(old: RecordV1, record: Record) -> Decision:
    if not (request := old.request):
        return Decision(picture=old.picture)
    box = Spot(corners=request.box, frame=record.frame) if request.box else None
    if not old.rejected:
        return Decision(picture=old.picture, choice=Choice(box=box))
    return Decision(
        picture=old.picture,
        choice=Choice(box=box, view=old.view, seed=request.seed, place=request.place),
        rejected=tuple(Rejection(drawing=key) for key in old.rejected),
        overruled=(ANYTHING,),
    )
