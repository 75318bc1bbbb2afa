"""Lining up a node's inputs, which may each be a list, a batch, or a list of batches."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from carecom_core.support.errors import UserError

Row = dict[str, Any]
Column = list[list[Any]]
"""For each entry of an input's list, the pictures, masks or boxes that it holds."""


class Several(tuple[Any, ...]):
    """A batch of one of our own types."""


def flat(column: Column) -> list[Any]:
    return [value for batch in column for value in batch]


def lined_up(columns: dict[str, Column]) -> list[list[Row]]:
    """Rows, by the list entries that their outputs make.

    Usually each row is an entry. Where only the lists agree in length, as three plates do with
    three places for each, a batch goes with its entry of the other lists and stays a batch.
    """
    values = {name: flat(column) for name, column in columns.items()}
    try:
        return [[row] for row in _zipped(values)]
    except UserError:
        entries = max(map(len, columns.values()))
        if entries < 2 or any(
            len(columns[name]) != entries and len(values[name]) not in {1, entries}
            for name in columns
        ):
            raise

    def part(name: str, n: int) -> list[Any]:
        own = values[name]
        return columns[name][n] if len(columns[name]) == entries else [own[n % len(own)]]

    return [_zipped({name: part(name, n) for name in columns}) for n in range(entries)]


def batched(values: Sequence[Any]) -> Any:
    """One list entry from the outputs of several rows."""
    if len(values) == 1:
        return values[0]
    if isinstance(values[0], Tensor):
        return torch.cat(list(values))
    return "\n".join(filter(None, values)) if isinstance(values[0], str) else Several(values)


def _zipped(columns: dict[str, list[Any]]) -> list[Row]:
    longest = max(columns, key=lambda name: len(columns[name]))
    count = len(columns[longest])
    for name, values in columns.items():
        if len(values) not in {1, count}:
            raise UserError(
                f"{longest} has {count} entries and {name} has {len(values)}; give one, or as "
                "many. Pair Products and Backgrounds makes every combination"
            )
    return [{name: each[n % len(each)] for name, each in columns.items()} for n in range(count)]
