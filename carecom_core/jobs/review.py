"""The review sheet: one static page over the records."""

import json
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

from natsort import natsorted, ns

from carecom_core.jobs.item import REVIEW_SHEET
from carecom_core.jobs.record import Record
from carecom_core.jobs.store import Store
from carecom_core.support.files import write_atomically

TEMPLATE = Path(__file__).with_name("review.html")
SIGNATURE = b'<meta name="generator" content="ComfyUI-CareCom">'


def write_review(store: Store) -> None:
    """Cover every record in the folder, whichever run or process made it."""
    with store.lock:
        records = natsorted(store.records(), key=lambda record: record.output, alg=ns.IGNORECASE)
        # With "<" escaped, no name can end the script element that holds the data.
        data = json.dumps([_entry(store, record) for record in records]).replace("<", "\\u003c")
        page = TEMPLATE.read_text(encoding="utf-8").replace("ENTRIES", data)
        write_atomically(review_path(store), page.encode())


def review_path(store: Store) -> Path:
    """`review.html`, unless that is somebody else's file."""
    path = store.root / REVIEW_SHEET
    ours = not path.exists() or (path.is_file() and SIGNATURE in path.read_bytes()[:400])
    return path if ours else path.with_name(f"carecom-{REVIEW_SHEET}")


def _entry(store: Store, record: Record) -> dict[str, Any]:
    def link(path: Path) -> str:
        return quote(path.relative_to(store.root).as_posix(), errors="surrogateescape")

    output, request = PurePosixPath(record.output), record.request
    # Paths are absolute and a view starts with "./", so no cell can be taken for a formula.
    row = {
        "product": record.product,
        "background": record.background,
        "box": " ".join(map(str, request.box)) if request and request.box else "",
        "view": f"./{record.view}" if record.view else "",
        "seed": ((request.seed if request else 0) + 1000) % 2**31,
        "adapter": record.adapter or "",
        "variant": record.variant,
        "place": request.place + 1 if request and request.place else "",
        "remake": 1,
    }
    return {
        "key": f"{record.output} {request.key if request else ''}",
        "product": output.parent.name,
        "background": output.stem,
        "picture": link(store.root / output) if request else None,
        "thumbnail": link(store.thumbnail_path(output)),
        "reference": link(store.thumbnail_path(output.parent.name)),
        "doubts": [record.error] if record.error else [flag.message for flag in record.flags],
        "failed": bool(record.error),
        "row": row,
    }
