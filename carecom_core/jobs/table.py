"""A job's table."""

import re
from dataclasses import dataclass
from pathlib import Path

from carecom_core.imaging.box import Box
from carecom_core.support.errors import UserError, about
from carecom_core.support.files import require_file
from carecom_core.support.limits import MAX_ITEMS, MAX_SEED
from carecom_core.support.sheets import filled_cells, find_table, read_text

COLUMNS = "product", "background", "box", "view", "seed", "adapter", "variant", "place", "remake"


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
        return parse_table(read_text(path))


def parse_table(text: str) -> list[Row]:
    """The header is the first row that names both `product` and `background`."""
    table = find_table(text, lambda cells: {"product", "background"} <= set(cells))
    if table is None:
        raise UserError("has no header row with the columns product and background; save it as CSV")
    header, lines = table
    if twice := [name for name in COLUMNS if header.count(name) > 1]:
        raise UserError(f"has the column {twice[0]} twice")
    rows = []
    for line, cells in lines:
        with about(f"line {line}"):
            rows.append(_row(line, filled_cells(header, cells)))
        if len(rows) > MAX_ITEMS:
            raise UserError(f"has more than the limit of {MAX_ITEMS} rows")
    if not rows:
        raise UserError("has no rows under its header")
    return rows


def _row(line: int, given: dict[str, str]) -> Row:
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
