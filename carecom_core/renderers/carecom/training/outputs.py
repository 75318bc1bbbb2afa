"""Where training may write. Weights replace only what was trained on the same thing."""

from collections.abc import Collection
from pathlib import Path

from carecom_core.support.errors import UserError
from carecom_core.support.ownership import refuse_inputs
from carecom_core.support.weights import WeightsFormat

TRAINED_ON = "trained_on"
"""The setting that holds the fingerprints of a product's views, or one of the names below."""
MANY_OBJECTS, THE_MINIATURES_WORLD = "many objects", "the miniature's world"
STARTED_FROM = "started_from"
"""The setting that holds the fingerprint of the adapter that training began with, or null."""


def require_output(
    out: Path, form: WeightsFormat, subject: Collection[str], inputs: Collection[Path | None] = ()
) -> None:
    """Refuse, before any training, an output that could not or must not be written.

    One photo in common makes it the same product.
    """
    if out.suffix != ".safetensors":
        raise UserError(f"{out}: the output's name must end in .safetensors")
    refuse_inputs([out], inputs)
    form.require_room(out)
    if out.is_file() and out.stat().st_size:
        earlier = form.settings_of(out).get(TRAINED_ON)
        if not set(earlier or ()) & set(subject):
            why = (
                "was trained on something else"
                if earlier
                else "does not say what it was trained on"
            )
            raise UserError(
                f"{out}: {why}, so it is not replaced; move it away, or name another file"
            )
