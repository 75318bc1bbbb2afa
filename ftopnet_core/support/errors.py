"""The one exception that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """A mistake in an input or a setting. The message names it and says what to do."""


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Prefix any `UserError` raised inside with the file or input that it concerns."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{subject}: {error}") from error
