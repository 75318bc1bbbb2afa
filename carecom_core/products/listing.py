"""`products.csv`: the heights and stances of the products beside it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from carecom_core.imaging.formats import some_of
from carecom_core.products.facts import Facts, parse_height, parse_stance, parse_unit
from carecom_core.support.errors import UserError, about
from carecom_core.support.files import folded
from carecom_core.support.sheets import filled_cells, find_table, read_text

LISTING = "products.csv"
FORMAT_VERSION = 1
"""A table without a `format_version` column is at version 1."""
_HEIGHT = re.compile(r"height[\s_(\[]*(?:in )?([^\s()\[\],;|]*)[)\]]?")

Rows = dict[str, list[tuple[int, list[str]]]]


def listing_for(product: Path) -> Path | None:
    listing = product.absolute().parent / LISTING
    return listing if listing.is_file() else None


def listed_facts(product: Path) -> Facts:
    """A row names a product with or without its suffix. Other products' rows are not checked."""
    if not (listing := listing_for(product)):
        return Facts()
    with about(listing):
        header, rows = _current(listing)
        said = {}
        for line, cells in sorted(row for name in _names(product) for row in rows.get(name, [])):
            with about(f"line {line}"):
                said[_facts(filled_cells(header, cells))] = line
        if len(said) > 1:
            first, second, *_ = said.values()
            raise UserError(f"lines {first} and {second} disagree about {product.name}")
        return next(iter(said), Facts())


def unused_in_listing(listing: Path, products: Iterable[Path]) -> list[str]:
    """Notes on columns that are not read, and on rows that name none of `products`."""
    try:
        header, rows = _current(listing)
    except (UserError, OSError):  # It is missing, or each product will report its fault.
        return []
    known = {"", *(name for product in products for name in _names(product))}
    read = {"", "product", "format_version", *filter(_is_fact, header)}
    unused = {
        "these columns are ignored": [heading for heading in header if heading not in read],
        "these rows name no product": [name for name in rows if name not in known],
    }
    return [f"{listing}: {what}: {some_of(names)}" for what, names in unused.items() if names]


def _names(product: Path) -> set[str]:
    return {folded(product.name), folded(product.name if product.is_dir() else product.stem)}


def _current(listing: Path) -> tuple[list[str], Rows]:
    status = listing.stat()
    return _read(listing, status.st_mtime_ns, status.st_size)


@lru_cache(8)
def _read(listing: Path, *_stamp: int) -> tuple[list[str], Rows]:
    text, rows = read_text(listing), defaultdict(list)
    table = find_table(text, lambda cells: "product" in cells and any(map(_is_fact, cells)))
    if table is None:
        if find_table(text, lambda cells: any(map(_is_fact, cells))):
            raise UserError("has heights or stances, and no column named product")
        return [], {}  # Some other table of that name, such as a job's.
    header, lines = table
    if sum(map(_is_height, header)) > 1 or header.count("stance") > 1:
        raise UserError("has two columns of heights, or of stances")
    column = header.index("product")
    for line, cells in lines:
        name = "".join(cells[column : column + 1]).rstrip("/\\")
        rows[folded(name)].append((line, cells))
    return header, rows


def _is_height(heading: str) -> bool:
    match = _HEIGHT.fullmatch(heading)
    return bool(match and (not match[1] or parse_unit(match[1])))


def _is_fact(heading: str) -> bool:
    return heading == "stance" or _is_height(heading)


def _facts(given: dict[str, str]) -> Facts:
    if given.get("format_version", "1") != str(FORMAT_VERSION):
        raise UserError("is in a later release's format; update ComfyUI-CareCom")
    height = None
    for heading, cell in given.items():
        if _is_height(heading) and (match := _HEIGHT.fullmatch(heading)):
            height = parse_height(cell, parse_unit(match[1]))
    return Facts(height, parse_stance(given["stance"]) if "stance" in given else None)
