"""From folders or a table to a list of items."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from carecom_core.imaging.formats import list_pictures, passed_over, some_of
from carecom_core.jobs.item import OWN_FOLDER, REVIEW_SHEET, Item
from carecom_core.jobs.lookup import Lookup, find_products
from carecom_core.jobs.source import absolute
from carecom_core.jobs.table import Table, read_table
from carecom_core.products.folders import unused_among_products
from carecom_core.scene.stage import stage_path
from carecom_core.support.errors import UserError, about
from carecom_core.support.files import folded
from carecom_core.support.limits import MAX_ITEMS, MAX_SEED


@dataclass(frozen=True)
class Sources:
    products: Path | None = None
    backgrounds: Path | None = None
    table: Path | None = None
    """With a table, the two folders are where its relative names are looked up first."""
    seed: int = 0
    view: str | None = None
    variants: int = 1
    permit: Callable[[Path], Path] = lambda path: path
    """Refuses a path that a table may not name."""


@dataclass(frozen=True)
class Plan:
    items: list[Item]
    notes: list[str]
    """On the files, folders and columns that are not used."""


def plan(sources: Sources, out: Path) -> Plan:
    """Every item; or an error, if two would share an output or one would overwrite an input."""
    if sources.table:
        table = read_table(sources.table)
        items = _distinct(_from_table(sources, table, Lookup(sources.table, out, sources.permit)))
        ignored = f"{sources.table}: these columns are ignored: {some_of(table.ignored)}"
        notes = [ignored] if table.ignored else []
    elif sources.products and sources.backgrounds:
        products, backgrounds = absolute(sources.products), absolute(sources.backgrounds)
        items = _distinct(_from_folders(sources, products, backgrounds, absolute(out)))
        ours = [products, backgrounds, absolute(out), absolute(out) / OWN_FOLDER]
        plates = {item.background for item in items}
        notes = unused_among_products(products, ours)
        notes += passed_over(backgrounds, {*ours, *plates, *map(stage_path, plates)})
    else:
        raise UserError("give a folder of products and one of backgrounds, or a table")
    _require_apart(items, out)
    return Plan(items, notes)


def _distinct(planned: Iterable[Item]) -> list[Item]:
    owners: dict[str, Item] = {}
    for item in planned:
        if item.product_name.casefold() in {OWN_FOLDER, REVIEW_SHEET, "", ".", ".."}:
            raise UserError(f"{item.product}: this name cannot be a product's; rename it")
        # Compared as Windows and macOS do, so that the folder can be copied anywhere.
        if (other := owners.setdefault(folded(item.picture), item)) is not item:
            raise UserError(
                f"{other.product} on {other.background}, and {item.product} on {item.background}, "
                f"would both be written to {item.picture}; rename one, "
                "or give them different variant numbers"
            )
        if len(owners) > MAX_ITEMS:
            raise UserError(f"the job has more than the limit of {MAX_ITEMS} pictures; split it")
    return list(owners.values())


def _require_apart(items: list[Item], out: Path) -> None:
    """No folder that receives pictures holds an input, or what a link among the inputs leads to."""
    paths = {path for item in items for path in (item.product, item.background)}
    homes = {path.parent.resolve() for path in paths if not path.is_dir()}
    homes |= {real if real.is_dir() else real.parent for real in map(Path.resolve, paths)}
    for name in {item.product_name for item in items}:
        if (out / name).resolve() in homes:
            raise UserError(
                f"{out / name}: holds inputs and would receive pictures; choose another output"
            )


def _from_folders(sources: Sources, products: Path, backgrounds: Path, out: Path) -> Iterator[Item]:
    found = [path for path in find_products(products) if path not in {out, backgrounds}]
    plates = list_pictures(backgrounds)
    for folder, paths in ((products, found), (backgrounds, plates)):
        if not paths:
            unused = passed_over(folder, ())
            raise UserError("; ".join([f"{folder}: holds no pictures", *unused]))
    for product in found:
        for plate in plates:
            yield from _variants(Item(product, plate, sources.seed, sources.view), sources.variants)


def _from_table(sources: Sources, table: Table, lookup: Lookup) -> Iterator[Item]:
    for row in table.rows:
        with about(f"{sources.table}: line {row.line}"):
            known, variant = lookup.record_for(row), row.variant or 1
            locate = partial(lookup.locate, trusted=bool(row.word.shown))
            item = Item(
                locate(row.product, sources.products, known.product if known else None),
                locate(row.background, sources.backgrounds, known.background if known else None),
                _later(sources.seed, variant - 1),
                sources.view,
                variant,
                place=variant,
                word=row.word,
            )
            if row.adapter:
                adapter = locate(row.adapter, None, known.adapter if known else None)
                item = replace(item, adapter=adapter)
        yield from _variants(item, 1 if row.variant else sources.variants)


def _variants(item: Item, count: int) -> Iterator[Item]:
    """Each further variant takes the next seed and the next best place."""
    for n in range(count):
        word = item.word
        if word.seed is not None:
            word = replace(word, seed=_later(word.seed, n))
        if word.place is not None:
            word = replace(word, place=word.place + n)
        yield replace(
            item,
            variant=item.variant + n,
            place=item.place + n,
            seed=_later(item.seed, n),
            word=word,
        )


def _later(seed: int, steps: int) -> int:
    return (seed + steps) % (MAX_SEED + 1)
