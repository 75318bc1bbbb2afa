"""What an artist says of one picture's areas, in place of its plate's stage."""

from pydantic import BaseModel

from carecom_core.scene.stage import Polygon, Stage


class Touches(BaseModel, frozen=True, extra="forbid"):
    """None leaves that part to the stage."""

    keep_out: tuple[Polygon, ...] | None = None
    in_front: tuple[Polygon, ...] | None = None

    def over(self, stage: Stage) -> Stage:
        parts = {name: getattr(self, name) for name in Touches.model_fields}
        return stage.model_copy(update={k: part for k, part in parts.items() if part is not None})
