"""Tables, as spreadsheets save them."""

import csv
import io
from collections.abc import Callable, Iterator
from pathlib import Path

from charset_normalizer import from_bytes

from carecom_core.support.errors import UserError
from carecom_core.support.limits import MAX_TABLE_BYTES

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]
"""What spreadsheets write. Among every code page, a few accented names are too little to go on."""

Lines = Iterator[tuple[int, list[str]]]
"""Each row's line number and cells."""


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise UserError(f"is larger than the limit of {MAX_TABLE_BYTES // 10**6} MB")
    return str(from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=1).best() or "")


def find_table(text: str, is_header: Callable[[list[str]], bool]) -> tuple[list[str], Lines] | None:
    """The first header, in lower case, and the rows under it that are not empty or a repeat of it."""
    lines = io.StringIO(text, newline="").readlines()
    for delimiter in ",;\t|":
        for end, cells in _rows(lines, delimiter):
            if is_header(header := _folded(cells)):
                return header, _body(lines, delimiter, end, header)
    return None


def filled_cells(header: list[str], cells: list[str]) -> dict[str, str]:
    if any(cells[len(header) :]):
        raise UserError("has more cells than the header; put a value that has commas in quotes")
    return {name: cell for name, cell in zip(header, cells, strict=False) if cell}


def _folded(cells: list[str]) -> list[str]:
    return [cell.casefold() for cell in cells]


def _body(lines: list[str], delimiter: str, start: int, header: list[str]) -> Lines:
    for end, cells in _rows(lines, delimiter, start):
        if end - start > 1:  # A cell may have several lines, but only between proper quotes.
            try:
                list(
                    csv.reader(
                        lines[start:end], delimiter=delimiter, skipinitialspace=True, strict=True
                    )
                )
            except csv.Error as error:
                raise UserError(f"line {start + 1}: has a quote that is not closed") from error
        if any(cells) and _folded(cells) != header:
            yield end, cells
        start = end


def _rows(lines: list[str], delimiter: str, start: int = 0) -> Lines:
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield start + reader.line_num, [cell.strip().strip("\ufeff\u200b") for cell in cells]
    except csv.Error as error:
        raise UserError(
            f"line {start + reader.line_num}: {error}; is a quote not closed?"
        ) from error
