"""A job's table."""

import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from carecom_core.imaging.box import Box
from carecom_core.jobs.item import Word
from carecom_core.scene.stage import StageLight
from carecom_core.support.errors import UserError, about
from carecom_core.support.files import require_file
from carecom_core.support.limits import MAX_ITEMS, MAX_SEED
from carecom_core.support.sheets import filled_cells, find_table, read_text

CORNERS = "x1", "y1", "x2", "y2"
COLUMNS = (
    *("product", "background", "variant", "adapter"),
    *("box", *CORNERS, "view", "seed", "place", "remake", "approve", "shown"),
    *StageLight.model_fields,
)
AUTOMATIC = "auto"
YES = {"1", "yes", "y", "true", "x"}
NO = {"", "0", "no", "n", "false"}
_OTHER_BOXES = re.compile(
    r"b[ _-]?box(es)?|bounding[ _-]?box|boxes|[xy][ _-]?(0|min|max)?|left|top"
)
"""Headings whose numbers may be corners, or a corner and a size."""


@dataclass(frozen=True)
class Row:
    line: int
    product: str
    background: str
    variant: int | None
    adapter: str | None
    word: Word


@dataclass(frozen=True)
class Table:
    rows: list[Row]
    ignored: list[str]
    """The headings of the columns that are not read."""


def read_table(path: Path) -> Table:
    require_file(path)
    with about(path):
        return parse_table(read_text(path))


def parse_table(text: str) -> Table:
    """The header is the first row that names both `product` and `background`."""
    table = find_table(text, lambda cells: {"product", "background"} <= set(cells))
    if table is None:
        raise UserError("has no header row with the columns product and background; save it as CSV")
    header, lines = table
    _require_clear(header)
    rows, filled = [], set[str]()
    for line, cells in lines:
        with about(f"line {line}"):
            given = filled_cells(header, cells)
            rows.append(_row(line, given))
        filled |= given.keys()
        if len(rows) > MAX_ITEMS:
            raise UserError(f"has more than the limit of {MAX_ITEMS} rows")
    if not rows:
        raise UserError("has no rows under its header")
    return Table(rows, [name or "(no heading)" for name in sorted(filled - set(COLUMNS))])


def _require_clear(header: list[str]) -> None:
    if twice := [name for name in COLUMNS if header.count(name) > 1]:
        raise UserError(f"has the column {twice[0]} twice")
    others = list(filter(_OTHER_BOXES.fullmatch, header))
    if others and "box" not in header and not set(CORNERS) <= set(header):
        raise UserError(
            f"the column {others[0]} could be read in several ways; give each box as "
            "X1,Y1,X2,Y2 in a column named box, or in four named x1, y1, x2 and y2"
        )


def _row(line: int, given: dict[str, str]) -> Row:
    for name in ("product", "background"):
        if name not in given:
            raise UserError(f"names no {name}")
    box = _box_text(given)
    word = Word(
        box=None if box in {"", AUTOMATIC} else Box.parse(box),
        automatic=box == AUTOMATIC,
        view=given["view"].removeprefix("./") if "view" in given else None,
        seed=_number(given, "seed", 0, MAX_SEED),
        place=_number(given, "place", 1, 1000),
        remake=_is_ticked(given, "remake"),
        approve=_is_ticked(given, "approve"),
        shown=given["shown"].lower() if "shown" in given else None,
        light=_light(given),
    )
    if word.remake and word.approve:
        raise UserError("says both remake and approve")
    variant = _number(given, "variant", 1, 1000)
    return Row(line, given["product"], given["background"], variant, given.get("adapter"), word)


def _light(given: dict[str, str]) -> StageLight | None:
    """The row's light cells count as one. With auto among them, the rest is left to the plate."""
    cells = {name: given[name].casefold() for name in StageLight.model_fields if name in given}
    said = {
        name: "#" + cell.removeprefix("#") if name.endswith("colour") else cell.replace(",", ".")
        for name, cell in cells.items()
        if cell != AUTOMATIC
    }
    try:
        return StageLight.model_validate(said) if cells else None
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        wanted = (
            "give a colour such as #ffd9a0" if name.endswith("colour") else first["msg"].lower()
        )
        raise UserError(f"{name} is {given[name][:40]!r}; {wanted}") from error


def _box_text(given: dict[str, str]) -> str:
    corners = [given[name].replace(",", ".") for name in CORNERS if name in given]
    if corners and "box" in given:
        raise UserError("has both a box and corners; keep one")
    if 0 < len(corners) < len(CORNERS):
        raise UserError("needs all of x1, y1, x2 and y2, or none")
    if thousands := [corner for corner in corners if re.fullmatch(r"[1-9]\d?\.\d{3}", corner)]:
        raise UserError(f"the corner {thousands[0]} could have thousands or decimals; use digits")
    return given.get("box", " ".join(corners)).casefold()


def _number(given: dict[str, str], name: str, low: int, high: int) -> int | None:
    if name not in given:
        return None
    whole = re.fullmatch(r"([0-9]{1,20})(?:[.,]00?)?", given[name])
    if not whole or not low <= int(whole[1]) <= high:
        raise UserError(
            f"the {name} {given[name][:40]!r} is not plain digits, from {low} to {high}"
        )
    return int(whole[1])


def _is_ticked(given: dict[str, str], name: str) -> bool:
    cell = re.sub(r"[.,]0+$", "", given.get(name, "").casefold())
    if cell not in YES | NO:
        raise UserError(f"{name} is {cell[:40]!r}; put 1 for yes, and 0 or nothing for no")
    return cell in YES
