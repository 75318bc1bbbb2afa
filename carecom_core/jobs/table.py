"""A job's table, as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from carecom_core.imaging.box import Box
from carecom_core.support.errors import UserError, about
from carecom_core.support.files import require_file
from carecom_core.support.limits import MAX_ITEMS, MAX_SEED, MAX_TABLE_BYTES

COLUMNS = "product", "background", "box", "view", "seed", "adapter", "variant", "place", "remake"
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]
"""What spreadsheets write. Among every code page, a few accented names are too little to go on."""


@dataclass(frozen=True)
class Row:
    line: int
    product: str
    background: str
    box: Box | None
    view: str | None
    seed: int | None
    adapter: str | None
    variant: int | None
    place: int | None
    remake: bool


def read_table(path: Path) -> list[Row]:
    require_file(path)
    with about(path):
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise UserError(f"is larger than the limit of {MAX_TABLE_BYTES // 10**6} MB")
        text = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=1).best()
        return parse_table(str(text or ""))


def parse_table(text: str) -> list[Row]:
    """The header is the first row that names both `product` and `background`."""
    for delimiter in ",;\t|":
        lines = _lines(text, delimiter)
        headers = ([cell.casefold() for cell in cells] for _, cells in lines)
        header = next((cells for cells in headers if {"product", "background"} <= set(cells)), None)
        if header:
            break
    else:
        raise UserError("has no header row with the columns product and background; save it as CSV")
    if twice := [name for name in COLUMNS if header.count(name) > 1]:
        raise UserError(f"has the column {twice[0]} twice")
    rows = []
    for line, cells in lines:
        if any(cells) and [cell.casefold() for cell in cells] != header:
            with about(f"line {line}"):
                rows.append(_row(line, header, cells))
            if len(rows) > MAX_ITEMS:
                raise UserError(f"has more than the limit of {MAX_ITEMS} rows")
    if not rows:
        raise UserError("has no rows under its header")
    return rows


def _lines(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip().strip("\ufeff\u200b") for cell in cells]
    except csv.Error as error:
        raise UserError(f"line {reader.line_num}: {error}") from error


def _row(line: int, header: list[str], cells: list[str]) -> Row:
    if any(cells[len(header) :]):
        raise UserError("has more cells than the header; put a box or a name with commas in quotes")
    given = {name: cell for name, cell in zip(header, cells, strict=False) if cell}
    for name in ("product", "background"):
        if name not in given:
            raise UserError(f"names no {name}")

    def number(name: str, low: int, high: int) -> int | None:
        if name not in given:
            return None
        whole = re.fullmatch(r"([0-9]{1,20})(?:[.,]00?)?", given[name])
        if not whole or not low <= int(whole[1]) <= high:
            raise UserError(
                f"the {name} {given[name][:40]!r} is not plain digits, from {low} to {high}"
            )
        return int(whole[1])

    return Row(
        line,
        given["product"],
        given["background"],
        Box.parse(given["box"]) if "box" in given else None,
        given.get("view"),
        number("seed", 0, MAX_SEED),
        given.get("adapter"),
        number("variant", 1, 1000),
        number("place", 1, 1000),
        bool(number("remake", 0, 1)),
    )
