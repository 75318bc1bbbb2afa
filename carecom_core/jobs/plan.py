"""From folders or a table to a list of items."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from carecom_core.imaging.files import list_pictures
from carecom_core.jobs.item import OWN_FOLDER, REVIEW_SHEET, Item
from carecom_core.jobs.table import read_table
from carecom_core.products.folders import product_paths
from carecom_core.support.errors import UserError, about
from carecom_core.support.files import folded
from carecom_core.support.limits import MAX_ITEMS, MAX_SEED


@dataclass(frozen=True)
class Sources:
    products: Path | None = None
    backgrounds: Path | None = None
    table: Path | None = None
    """With a table, the two folders are only where its relative names are looked up."""
    seed: int = 0
    view: str | None = None
    variants: int = 1
    permit: Callable[[Path], Path] = lambda path: path
    """Refuses a path that a table may not name."""


def find_products(folder: Path) -> list[Path]:
    """Those in `folder`, which may also be a job's output folder."""
    return [path for path in product_paths(folder) if path.name != OWN_FOLDER]


def plan(sources: Sources, out: Path) -> list[Item]:
    """Every item; or an error, if two would share an output or one would overwrite an input."""
    items, owners = [], dict[str, Item]()
    for item in (
        _from_table(sources, sources.table) if sources.table else _from_folders(sources, out)
    ):
        # Compared as Windows and macOS do, so that the folder can be copied anywhere.
        key = folded(f"{item.product_name}/{item.column}")
        if item.product_name.casefold() in {OWN_FOLDER, REVIEW_SHEET, "", ".", ".."}:
            raise UserError(f"{item.product}: this name cannot be a product's; rename it")
        if (other := owners.setdefault(key, item)) is not item:
            raise UserError(
                f"{other.product} on {other.background}, and {item.product} on {item.background}, "
                f"would both be written to {item.product_name}/{item.column}; rename one, "
                "or give them different variant numbers"
            )
        items.append(item)
        if len(items) > MAX_ITEMS:
            raise UserError(f"the job has more than the limit of {MAX_ITEMS} pictures; split it")
    inputs = {
        path.resolve() for path in {p for i in items for p in (i.product, i.background.parent)}
    }
    for name in {item.product_name for item in items}:
        if (out / name).resolve() in inputs:
            raise UserError(
                f"{out / name}: holds inputs and would receive pictures; choose another output"
            )
    return items


def _from_folders(sources: Sources, out: Path) -> Iterator[Item]:
    if not (sources.products and sources.backgrounds):
        raise UserError("give a folder of products and one of backgrounds, or a table")
    products = [
        path for path in find_products(_absolute(sources.products)) if path != _absolute(out)
    ]
    backgrounds = list_pictures(_absolute(sources.backgrounds))
    for folder, found in ((sources.products, products), (sources.backgrounds, backgrounds)):
        if not found:
            raise UserError(f"{folder}: holds no pictures")
    for product in products:
        for background in backgrounds:
            yield from _variants(
                Item(product, background, sources.seed, view=sources.view), sources.variants
            )


def _from_table(sources: Sources, table: Path) -> Iterator[Item]:
    @cache
    def listing(folder: Path) -> dict[str, list[Path]]:
        names: dict[str, list[Path]] = {}
        for path in find_products(folder) if folder.is_dir() else []:
            for name in {path.name, path.stem}:
                names.setdefault(folded(name), []).append(path)
        return names

    @cache
    def locate(name: str, base: Path | None) -> Path:
        """As written; else without regard to case, accents' encoding or a missing suffix."""
        if "\0" in name or len(name) > 1000:
            raise UserError(f"{name[:40]!r} is not a file's name")
        path = sources.permit(_absolute((base or table.parent) / name.replace("\\", "/")))
        if os.path.exists(path):  # noqa: PTH110 - Path.exists raises for a name that is too long.
            return path
        near = listing(path.parent).get(folded(path.name), [])
        if len(near) > 1:
            raise UserError(f"{name!r} could be {near[0].name} or {near[1].name}")
        return sources.permit(near[0]) if near else path

    for row in read_table(table):
        with about(f"{table}: line {row.line}"):
            item = Item(
                locate(row.product, sources.products),
                locate(row.background, sources.backgrounds),
                sources.seed if row.seed is None else row.seed,
                row.box,
                row.view.removeprefix("./") if row.view else sources.view,
                locate(row.adapter, None) if row.adapter else None,
                row.variant or 1,
                row.place or row.variant or 1,
                row.remake,
            )
        yield from _variants(item, 1 if row.variant else sources.variants)


def _variants(item: Item, count: int) -> Iterator[Item]:
    """Each further variant takes the next seed and the next best place."""
    for n in range(count):
        seed = (item.seed + n) % (MAX_SEED + 1)
        yield replace(item, variant=item.variant + n, place=item.place + n, seed=seed)


def _absolute(path: Path) -> Path:
    """Without following links: a product is named after its link."""
    return Path(os.path.abspath(path))  # noqa: PTH100
