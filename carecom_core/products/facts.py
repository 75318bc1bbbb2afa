"""A product's true height and stance. This file is light, so that the command line can import it."""

from __future__ import annotations

import re
from dataclasses import dataclass

from carecom_core.support.errors import UserError
from ftopnet_core.profile import STANCES, Stance

CENTIMETRES = {"mm": 0.1, "cm": 1.0, "m": 100.0, "in": 2.54, "ft": 30.48}
_SPELLINGS = {
    "mm": r"mm|millimet(?:er|re)s?",
    "cm": r"cms?|centimet(?:er|re)s?",
    "m": r"m|met(?:er|re)s?",
    "in": r"in|ins|inch|inches|\"|''|\u2033|\u201d",
    "ft": r"ft|foot|feet|'|\u2032|\u2019",
}
LOWEST_CM, HIGHEST_CM = 0.1, 10_000


@dataclass(frozen=True)
class Facts:
    """None is what nobody has said."""

    height_cm: float | None = None
    stance: Stance | None = None

    def over(self, other: Facts) -> Facts:
        """These, with `other` filling the gaps."""
        return Facts(self.height_cm or other.height_cm, self.stance or other.stance)


def parse_unit(text: str) -> str | None:
    spelt = text.strip().rstrip(".").casefold()
    return next((unit for unit, forms in _SPELLINGS.items() if re.fullmatch(forms, spelt)), None)


def parse_height(text: str, default_unit: str | None = None) -> float:
    """Centimetres, from `12 cm`, `120mm`, `4.7 in` or `4,7 in`."""
    quoted = f"the height {text[:40]!r}"
    match = re.fullmatch(r"([0-9]{0,9})(?:([.,])([0-9]{1,20}))?\s*(\D*)", text.strip())
    if not match or not (match[1] or match[3]):
        raise UserError(f"{quoted} is not a number and a unit, such as 12 cm, 120 mm or 4.7 in")
    whole, mark, fraction, spelt = match.groups(default="")
    unit = parse_unit(spelt) if spelt else default_unit
    if unit is None:
        raise UserError(f"{quoted} needs one of the units {', '.join(CENTIMETRES)}")
    could_be_thousands = len(fraction) == 3 and whole.strip("0") and (mark == "," or unit == "mm")
    if could_be_thousands and unit != "m":
        raise UserError(
            f"{quoted} could have thousands or decimals; "
            f"write {whole}{fraction} or {whole}.{fraction}0"
        )
    height = round(float(f"0{whole}.{fraction}") * CENTIMETRES[unit], 4)
    if not LOWEST_CM <= height <= HIGHEST_CM:
        raise UserError(f"{quoted} is not between 1 mm and 100 m")
    return height


def parse_stance(text: str) -> Stance:
    for stance in STANCES:
        if text.strip().casefold() == stance:
            return stance
    raise UserError(f"the stance {text[:40]!r} is not one of {', '.join(STANCES)}")
