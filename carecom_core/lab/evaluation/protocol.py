"""The paper's evaluation on a folder in MureCom's layout."""

import csv
import io
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from carecom_core.imaging.box import Box
from carecom_core.imaging.files import read_picture, write_pictures
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import resize
from carecom_core.imaging.window import Window
from carecom_core.lab.evaluation.scores import Identity, background_ssim
from carecom_core.products.cutting.cutter import Cutter
from carecom_core.products.product import Product
from carecom_core.products.reading import read_product
from carecom_core.renderers.carecom.diffusers_backend import DiffusersBackend
from carecom_core.renderers.carecom.model.adapter import Adapter
from carecom_core.renderers.carecom.switches import Switches
from carecom_core.renderers.carecom.training.finetune import finetune
from carecom_core.renderers.carecom.training.settings import Settings
from carecom_core.renderers.windowed import Canvas
from carecom_core.support.errors import about
from carecom_core.support.loop import Figures, Run
from carecom_core.support.ownership import Ledger
from carecom_core.support.team import Team
from ftopnet_core.data.murecom import Category

TABLE = "table.csv"


@dataclass(frozen=True)
class Protocol:
    backend: DiffusersBackend
    rows: Mapping[str, Switches]
    identities: Mapping[str, Identity]
    finetuning: Settings | None
    """If given, each row is finetuned on each object first, as in the paper."""
    seed: int = 0
    cutter: Cutter | None = None

    def run(self, categories: list[Category], out: Path, run: Run) -> str:
        """Write every picture and `table.csv` under `out`, and return the table.

        A team's processes share out the objects, and each finetunes on its own.
        """
        team, ledger = run.team, Ledger(out)
        everything = [(each, folder) for each in categories for folder in each.products]
        names = [
            _name(row, folder, path)
            for category, folder in everything
            for path, _ in category.backgrounds
            for row in self.rows
        ]
        ledger.require_room(out / name for name in [TABLE, *names])

        mine, trials = everything[team.rank :: team.size], list[tuple[str, Figures]]()
        total = len(self.rows) * sum(len(category.backgrounds) for category, _ in mine)
        for category, folder in mine:
            product = read_product(folder, cutter=self.cutter).converted(None)
            for row, switches in self.rows.items():
                adapter = self._adapter_for(product, switches, Run(Team(team.device)))
                for path, corners in category.backgrounds:
                    background = read_picture(path)
                    with about(path):
                        box = Box(*corners).inside(background.size)
                    picture, figures = self._trial(product, background, box, adapter, switches)
                    write_pictures(out, {_name(row, folder, path): picture})
                    trials.append((row, figures))
                    if run.progress and team.leads:
                        run.progress(len(trials), total, {})
        table = _table(trial for share in team.gather(trials) for trial in share)
        if team.leads:
            ledger.write({out / TABLE: table.encode()})
        return table

    def _adapter_for(self, product: Product, switches: Switches, alone: Run) -> Adapter | None:
        if self.finetuning is None:
            return None
        base, settings = self.backend.base, replace(self.finetuning, **vars(switches))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "adapter.safetensors")
            finetune(base, product, path, settings, self.backend.adapter, alone)
            return Adapter.load(path, base)

    def _trial(
        self,
        product: Product,
        background: Picture,
        box: Box,
        adapter: Adapter | None,
        switches: Switches,
    ) -> tuple[Picture, Figures]:
        """As the authors do it: the whole picture stretched to a square, and no finishing."""
        self.backend.switches = switches
        side = self.backend.base.architecture.stated.resolution
        window = Window(box, background.frame, (side, side))
        cut = window.cut(background)
        drawn = self.backend.draw([Canvas(product, window, cut, self.seed)], adapter)[0]
        figures = {
            name: identity.score(drawn, window.inner_box, product.views)
            for name, identity in self.identities.items()
        }
        figures["SSIM_bg"] = background_ssim(drawn, cut, window.inner_box)
        metadata = background.metadata.generated()
        return Picture(resize(drawn, background.size), metadata=metadata), figures


def _name(row: str, product: Path, background: Path) -> str:
    return f"{row}/{product.parent.name}/{product.name}/{background.stem}.png"


def _table(everything: Iterable[tuple[str, Figures]]) -> str:
    scores = defaultdict(list)
    for row, figures in everything:
        scores[row].append(figures)
    text, names = io.StringIO(), list(next(iter(scores.values()))[0])
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["method", "pictures", *names])
    for row, trials in scores.items():
        writer.writerow(
            [row, len(trials), *(f"{fmean(t[name] for t in trials):.3f}" for name in names)]
        )
    return text.getvalue()
