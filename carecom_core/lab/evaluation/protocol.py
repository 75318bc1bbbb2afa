"""The paper's evaluation on a folder in MureCom's layout."""

import csv
import io
import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from carecom_core.imaging.box import Box
from carecom_core.imaging.files import read_picture, write_picture
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import resize
from carecom_core.imaging.window import Window
from carecom_core.lab.evaluation.scores import Identity, background_ssim
from carecom_core.products.cutting.cutter import Cutter
from carecom_core.products.product import Product
from carecom_core.products.reading import read_product
from carecom_core.renderers.carecom.diffusers_backend import DiffusersBackend
from carecom_core.renderers.carecom.model.adapter import Adapter
from carecom_core.renderers.carecom.model.calibration import Switches
from carecom_core.renderers.carecom.training.finetune import finetune
from carecom_core.renderers.carecom.training.settings import Settings
from carecom_core.renderers.windowed import Canvas
from carecom_core.support.errors import about
from carecom_core.support.files import write_atomically
from ftopnet_core.data.murecom import Category


@dataclass(frozen=True)
class Protocol:
    backend: DiffusersBackend
    rows: Mapping[str, Switches]
    identities: Mapping[str, Identity]
    finetuning: Settings | None
    """If given, each object is finetuned on first, as in the paper."""
    seed: int = 0
    cutter: Cutter | None = None

    def run(
        self, categories: list[Category], out: Path, progress: Callable[[int, int], None]
    ) -> str:
        """Write every picture and `table.csv` under `out`, and return the table."""
        scores: dict[str, list[dict[str, float]]] = defaultdict(list)
        total, done = sum(len(c.products) * len(c.backgrounds) for c in categories), 0
        for category in categories:
            for folder in category.products:
                product = read_product(folder, cutter=self.cutter).converted(None)
                adapter = self._adapter_for(product)
                for path, corners in category.backgrounds:
                    background = read_picture(path)
                    with about(path):
                        box = Box(*corners).inside(background.size)
                    for row, switches in self.rows.items():
                        picture, figures = self._trial(product, background, box, adapter, switches)
                        write_picture(
                            out / row / folder.parent.name / folder.name / f"{path.stem}.png",
                            picture,
                        )
                        scores[row].append(figures)
                    progress(done := done + 1, total)
        table = _table(scores)
        write_atomically(out / "table.csv", table.encode())
        return table

    def _adapter_for(self, product: Product) -> Adapter | None:
        if self.finetuning is None:
            return None
        base = self.backend.base
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "adapter.safetensors")
            finetune(base, product, path, self.finetuning, self.backend.adapter)
            return Adapter.load(path, base)

    def _trial(
        self,
        product: Product,
        background: Picture,
        box: Box,
        adapter: Adapter | None,
        switches: Switches,
    ) -> tuple[Picture, dict[str, float]]:
        """As the authors do it: the whole picture stretched to a square, and no finishing."""
        self.backend.switches = switches
        window = Window(box, background.frame, self.backend.base.architecture.stated.resolution)
        cut = window.cut(background)
        drawn = self.backend.draw([Canvas(product, window, cut, self.seed)], adapter)[0]
        figures = {
            name: identity.score(drawn, window.inner_box, product.views)
            for name, identity in self.identities.items()
        }
        figures["SSIM_bg"] = background_ssim(drawn, cut, window.inner_box)
        return Picture(resize(drawn, background.size)), figures


def _table(scores: Mapping[str, list[dict[str, float]]]) -> str:
    text, names = io.StringIO(), list(next(iter(scores.values()))[0])
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["method", "pictures", *names])
    for row, trials in scores.items():
        writer.writerow(
            [row, len(trials), *(f"{fmean(t[name] for t in trials):.3f}" for name in names)]
        )
    return text.getvalue()
