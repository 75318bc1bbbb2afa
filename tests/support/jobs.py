"""A studio's folders, and what its people do with a job's review sheet."""

import csv
import json
import re
from urllib.parse import unquote

from carecom_core.jobs.store import Store
from support.inputs import files_under


def sheet(out):
    """The review sheet's entries, by `product/column`."""
    data = re.search(r'id="entries">(.*?)</script>', (out / "review.html").read_text())[1]
    return {f"{entry['product']}/{entry['background']}": entry for entry in json.loads(data)}


def shown_files(out):
    return {unquote(entry["picture"]) for entry in sheet(out).values() if entry["picture"]}


def write_table(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list({name: None for row in rows for name in row}))
        writer.writeheader()
        writer.writerows(rows)
    return path


def ticked(out, table, *pictures, **cells):
    """The table that the sheet saves, with these cells filled in."""
    return write_table(table, *(sheet(out)[picture]["row"] | cells for picture in pictures))


def box_of(out, picture):
    return Store(out).record(picture).box


def files_naming(out, *words):
    return [
        name
        for name, content in files_under(out).items()
        if any(str(word).encode() in content for word in words)
    ]


def multiplied(out, count):
    """The store of a job of one picture, once it is made to hold `count`."""
    store = Store(out)
    record, thumbnail = store.record("p0/b0"), store.thumbnail_path("p0/b0").read_bytes()
    (stamp,) = record.files.values()
    for n in range(1, count):
        record.picture = f"p{n // 25}/b{n % 25}"
        record.files = {f"{record.picture}.png": stamp}
        (store.root / record.picture).parent.mkdir(exist_ok=True)
        (store.root / f"{record.picture}.png").hardlink_to(store.root / "p0/b0.png")
        store.record_path(record.picture).write_text(record.model_dump_json())
        store.thumbnail_path(record.picture).write_bytes(thumbnail)
    return store
