"""The paper's ablations. This file is light, so that the command line can import it."""

import operator
from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields
from typing import Any

from carecom_core.support.errors import UserError


@dataclass(frozen=True)
class Switches:
    """The four columns of Table 3."""

    grfc: bool = True
    lrfc: bool = True
    uncalibrated: bool = True
    calibrated: bool = True

    def __post_init__(self) -> None:
        if not (self.uncalibrated or self.calibrated):
            raise UserError(
                "the decoder needs the uncalibrated or the calibrated features, or both"
            )

    def __and__(self, other: "Switches") -> "Switches":
        """On where both are."""
        return Switches(*map(operator.and_, astuple(self), astuple(other)))

    @classmethod
    def among(cls, settings: Mapping[str, Any]) -> "Switches":
        """From settings that name some of them. The others are on."""
        return cls(*(bool(settings.get(field.name, True)) for field in fields(cls)))


TABLE_3 = {
    "ObjectStitch": Switches(grfc=False, lrfc=False, calibrated=False),
    "GRFC": Switches(lrfc=False),
    "LRFC": Switches(grfc=False),
    "calibrated only": Switches(uncalibrated=False),
    "CareCom": Switches(),
}


PURPOSES = {
    "grfc": "calibrate the global tokens",
    "lrfc": "calibrate the local tokens",
    "uncalibrated": "UCF: the decoder sees the original tokens",
    "calibrated": "CF: the decoder sees calibrated tokens",
}
