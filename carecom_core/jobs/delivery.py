"""The approved pictures, their crops and a contact sheet, as a folder or a zip for a client."""

import itertools
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from urllib.parse import quote

from natsort import natsorted, ns

from carecom_core.imaging.box import Box
from carecom_core.imaging.crops import Crop
from carecom_core.imaging.files import encode_picture, encode_preview, read_picture
from carecom_core.imaging.formats import format_of
from carecom_core.imaging.picture import Picture
from carecom_core.jobs.forms import is_layer
from carecom_core.jobs.record import Record, State
from carecom_core.jobs.store import Store
from carecom_core.support.errors import UserError
from carecom_core.support.files import require_writable
from carecom_core.web.pages import page

SHEET, PREVIEWS = "index.html", "_previews"
PREVIEW_SIZE, WORKERS = 1000, 2


@dataclass
class Parcel:
    """What is delivered of one picture."""

    picture: str
    links: dict[str, str] = field(default_factory=dict)
    """By their labels."""
    preview: str = ""
    problems: list[str] = field(default_factory=list)


def fresh_place(out: Path, suffix: str) -> Path:
    """Beside the job, so that a delivery is never mistaken for a product's folder."""
    stems = (f"{out.name} delivery" + (f" {n}" if n > 1 else "") for n in itertools.count(1))
    places = (out.with_name(stem + suffix) for stem in stems)
    return next(place for place in places if not place.exists())


def deliver(
    out: Path,
    to: Path,
    crops: Sequence[Crop] = (),
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Parcel]:
    """`to` is a zip if it ends so. It appears whole or not at all, and replaces nothing."""
    store = Store(out)
    approved = [each for each in store.records() if store.decision(each.picture).approved]
    if not approved:
        raise UserError(f"{out}: no picture is approved yet")
    approved = natsorted(approved, key=lambda record: record.picture, alg=ns.IGNORECASE)
    with _appearing(to) as folder, ThreadPoolExecutor(WORKERS) as pool:
        parcels = []
        for parcel in pool.map(partial(_pack, store, crops, folder), approved):
            parcels.append(parcel)
            progress(len(parcels), len(approved))
        packed = [parcel for parcel in parcels if parcel.links]
        if not packed:
            raise UserError(parcels[0].problems[0])
        (folder / SHEET).write_text(page("delivery.html", parcels=packed), encoding="utf-8")
    return parcels


def _pack(store: Store, crops: Sequence[Crop], folder: Path, record: Record) -> Parcel:
    parcel, states = Parcel(record.picture), store.states(record)
    retouched, current = (
        [name for name in states if states[name] is state and not is_layer(name)]
        for state in (State.RETOUCHED, State.CURRENT)
    )

    def write(name: str, content: bytes) -> str:
        if not (path := (folder / name).resolve()).is_relative_to(folder.resolve()):
            raise UserError("its record names a file outside the job")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return quote(name)

    try:
        if not (names := retouched or current):
            raise UserError("is missing; run the job again to restore it")
        for name in reversed(names):
            picture, form = read_picture(store.file(name)), format_of(Path(name))
            # An editor leaves its history and its author's folders in a file, and saving drops them.
            content = encode_picture(picture, form) if retouched else store.file(name).read_bytes()
            parcel.links[form.upper()] = write(name, content)
    except UserError as error:
        return Parcel(record.picture, problems=[f"{record.picture}: {error}"])

    parcel.preview = write(
        f"{PREVIEWS}/{record.picture}.jpg", encode_preview(picture, PREVIEW_SIZE)
    )
    for crop in crops:
        try:
            content = encode_picture(crop.of(picture, _subject(record, picture)), form)
            parcel.links[str(crop)] = write(f"{record.picture}.{crop.name}.{form}", content)
        except UserError as error:
            parcel.problems.append(f"{record.picture}: {error}")
    return parcel


def _subject(record: Record, picture: Picture) -> Box:
    if not (record.spot and record.spot.fits(picture.size)):
        raise UserError("has another shape since it was retouched, so it is not cropped")
    return record.spot.on(picture.size)


@contextmanager
def _appearing(to: Path) -> Iterator[Path]:
    if to.exists() and not (to.is_dir() and not any(to.iterdir())):
        raise UserError(f"{to}: is already there, and is not replaced; name a new folder or zip")
    require_writable(to.parent / ".probe")
    with tempfile.TemporaryDirectory(prefix=".", dir=to.parent) as scratch:
        (folder := Path(scratch, "folder")).mkdir()
        try:
            yield folder
            if to.suffix.lower() == ".zip":
                _zipped(folder).rename(to)
            else:
                if to.exists():
                    to.rmdir()
                folder.rename(to)
        except OSError as error:
            raise UserError(f"{to}: cannot be written: {error.strerror}") from error


def _zipped(folder: Path) -> Path:
    """Pictures are compressed already."""
    with zipfile.ZipFile(path := folder.with_suffix(".zip"), "w") as archive:
        for file in sorted(filter(Path.is_file, folder.rglob("*"))):
            archive.write(file, file.relative_to(folder))
    return path
