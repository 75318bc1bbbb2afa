"""Why a picture that was written deserves a second look."""

from dataclasses import dataclass
from typing import Literal

MAX_ENLARGEMENT = 2.0

Kind = Literal[
    "missing", "unlike", "place", "lettering", "colour", "enlarged", "cutout", "view", "drift"
]


@dataclass(frozen=True)
class Flag:
    kind: Kind
    message: str


def enlargement_flags(factor: float, advice: str) -> tuple[Flag, ...]:
    if factor <= MAX_ENLARGEMENT:
        return ()
    return (
        Flag("enlarged", f"the product was enlarged {factor:.1f}x and will look soft; {advice}"),
    )
