"""A generative renderer with a function in place of its model."""

from collections.abc import Callable
from dataclasses import dataclass

from carecom_core.imaging.window import Window
from carecom_core.renderers.windowed import Windowed


@dataclass(frozen=True)
class Drawing(Windowed):
    function: Callable
    resolution: int = 64
    context: float = 1.5
    batch_size: int = 1

    @property
    def identity(self):
        return {"renderer": "a function"}

    def window(self, box, picture):
        return Window.around(box, picture, self.resolution, self.context)

    def draw(self, canvases):
        return self.function(canvases)
