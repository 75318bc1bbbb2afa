"""What the two commands share: progress bars, argument types and the handling of mistakes."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar
from weakref import WeakSet

from ftopnet_core.support.errors import UserError

EXTRAS = 'pip install ".[research]" in the pack\'s folder'
N = TypeVar("N", int, float)


class Bar:
    """Progress with the time left, on standard error. It starts afresh after each last step."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._bar: Any = None
        _BARS.add(self)

    def __call__(self, done: int, total: int, figures: Mapping[str, float] | None = None) -> None:
        from tqdm import tqdm

        if self._bar is None:
            self._bar = tqdm(desc=self._title, initial=done, total=total, mininterval=1)
        if figures:
            self._bar.set_postfix(figures, refresh=False)
        self._bar.update(done - self._bar.n)
        if done == total:
            self.close()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def time_left(self) -> str | None:
        if self._bar is None or not (rate := self._bar.format_dict["rate"]):
            return None
        return self._bar.format_interval((self._bar.total - self._bar.n) / rate)


_BARS = WeakSet[Bar]()


def whole_number(low: int, high: int = 10**9) -> Callable[[str], int]:
    return _bounded(int, low, high)


def number_in(low: float, high: float) -> Callable[[str], float]:
    return _bounded(float, low, high)


def _bounded(parse: Callable[[str], N], low: N, high: N) -> Callable[[str], N]:
    def number(text: str) -> N:
        if not low <= parse(text) <= high:
            raise argparse.ArgumentTypeError(f"must be {low} to {high}")
        return parse(text)

    return number


class Parser(argparse.ArgumentParser):
    """No option is dropped in silence. `given` maps the name of each that was typed to its flag."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.register("action", None, _StoreOnce)
        self.set_defaults(given={})


class _StoreOnce(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, args: Any, value: Any, flag: str | None = None
    ) -> None:
        value = self.const if self.nargs == 0 else value
        if self.dest in args.given and getattr(args, self.dest) != value:
            parser.exit(2, f"{parser.prog}: {flag} is given more than once; it takes one value\n")
        args.given = args.given | {self.dest: flag}
        setattr(args, self.dest, value)


def refuse_idle(args: argparse.Namespace, names: Iterable[str], why: str) -> None:
    """Refuse any of these options that was typed, since it could change nothing."""
    for name in names:
        if name in args.given:
            raise UserError(f"{args.given[name]} has no effect {why}")


def run_command(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> int:
    """Call the chosen subcommand's `run`, and turn a user's mistake into one line."""
    for stream in (sys.stdout, sys.stderr):  # A name need not fit the console's code page.
        if isinstance(stream, io.TextIOWrapper) and stream.errors == "strict":
            stream.reconfigure(errors="backslashreplace")
    # diffusers remarks on packages that we never use, and the hub on each retry of a download.
    for library in ("DIFFUSERS", "HF_HUB"):
        os.environ.setdefault(f"{library}_VERBOSITY", "error")
    try:
        arguments = parser.parse_args(argv)
        return int(arguments.run(arguments) or 0)
    except UserError as error:
        message, status = str(error), 1
    except ModuleNotFoundError as error:
        message, status = f"{error}; this needs the extras: {EXTRAS}", 1
    except KeyboardInterrupt:
        message, status = "stopped", 130
    for bar in list(_BARS):  # Or the message would share a line with one.
        bar.close()
    print(f"{parser.prog}: {message}", file=sys.stderr)
    return status
