"""Training settings. This file is light, so that the command line can import it."""

from dataclasses import dataclass
from typing import Literal

from carecom_core.renderers.carecom.switches import Switches
from carecom_core.support.errors import UserError

MAX_RANK = 32
"""The largest LoRA that keeps an ObjectStitch adapter under 50 MB."""


@dataclass(frozen=True)
class Settings:
    steps: int = 400
    batch_size: int = 1
    learning_rate: float | None = None
    """By default 3e-4 for a LoRA, 1e-5 for the whole UNet and 1e-3 for pretraining."""
    whole_unet: bool = False
    rank: int = 16
    mirror: bool = False
    augmentation: float = 1.0
    global_weight: float = 1.0
    local_weight: float = 1.0
    source: Literal["middle", "encoder"] = "middle"
    """For fresh calibrators; those that training starts from keep their own."""
    seed: int = 0
    precision: str = "auto"
    grfc: bool = True
    lrfc: bool = True
    uncalibrated: bool = True
    calibrated: bool = True
    """These four are the `Switches`. What is trained with them is sampled with them."""

    @property
    def switches(self) -> Switches:
        return Switches.among(vars(self))

    def __post_init__(self) -> None:
        _ = self.switches  # It refuses a decoder with nothing to attend to.
        if not 1 <= self.rank <= MAX_RANK:
            raise UserError(f"the rank must be 1 to {MAX_RANK}, not {self.rank}")
        if self.learning_rate is not None and not self.learning_rate > 0:
            raise UserError(f"the learning rate must be above 0, not {self.learning_rate}")
