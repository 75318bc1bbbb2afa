"""A job's whole life, in any order: no decision or retouched file is lost, and the sheet is true."""

import os
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from carecom_core.api import Box, Exact, Look, load_placement
from carecom_core.jobs import runner
from carecom_core.jobs.job import Job, Placing
from carecom_core.jobs.plan import Sources, plan
from support.inputs import catalogue, disc, noise_plate, pictures_under, pixels, save
from support.jobs import box_of, files_naming, sheet, shown_files, ticked, write_table

PLACING = Placing(cache(lambda: load_placement("prior")), "prior")
PICTURES = st.sampled_from(["p0/b0", "p0/b1"])
BOXES = st.sampled_from([(10, 20, 60, 70), (90, 40, 150, 100), (50, 60, 90, 100)])
OPTIONS = st.fixed_dictionaries(
    {
        "format": st.sampled_from(["png", "tif"]),
        "layers": st.sampled_from([None, "png"]),
        "seed": st.integers(0, 1),
        "reflection": st.sampled_from([0, 1]),
        "variants": st.integers(1, 2),
    }
)
KILLS = st.none() | st.integers(0, 12)
"""After how many renames the process dies."""


class Life(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.home = self.root / "studio0"
        catalogue(self.home, 1, 2)
        self.chosen, self.rejected, self.approved, self.retouched = {}, {}, {}, {}
        self.is_settled = False
        """Whether nothing has happened since a run of the whole job ended."""
        self.events = 0

    def teardown(self):
        shutil.rmtree(self.root)

    @property
    def out(self):
        return self.home / "out"

    def attempt(self, options, kill, table=None):
        """The report, unless the run was killed."""
        folders = (None, None) if table else (self.home / "products", self.home / "backgrounds")
        sources = Sources(
            *folders, table, options["seed"], None, 1 if table else options["variants"]
        )
        renderer = Exact(Look(reflection=options["reflection"]))
        job = Job(
            plan(sources, self.out),
            self.out,
            renderer,
            PLACING,
            options["format"],
            options["layers"],
        )
        real, left = os.replace, iter(range(10**6 if kill is None else kill))

        def replace_or_die(*paths):
            if next(left, None) is None:
                raise KeyboardInterrupt
            real(*paths)

        self.is_settled = False
        with patch.object(os, "replace", replace_or_die), suppress(KeyboardInterrupt):
            return runner.run(job)
        return None

    def tell(self, table, options, kill):
        """A person whose run is killed starts it again."""
        report = self.attempt(options, kill, table) or self.attempt(options, None, table)
        assert not report.failed

    def files_of(self, picture):
        return sorted(self.out.glob(f"{picture}.*"))

    def is_retouched(self, picture):
        return any(name.startswith(f"{picture}.") for name in self.retouched)

    @initialize(options=OPTIONS)
    def start(self, options):
        self.run(options, None)

    @rule(options=OPTIONS, kill=KILLS)
    def run(self, options, kill):
        report = self.attempt(options, kill)
        self.is_settled = report is not None
        assert not (report and report.failed)

    @rule(picture=PICTURES, box=BOXES, options=OPTIONS, kill=KILLS)
    def correct(self, picture, box, options, kill):
        if picture in self.approved or picture in self.rejected:
            return  # Then it takes a rejection.
        row = {
            "product": "products/p0",
            "background": f"backgrounds/{picture[3:]}",
            "box": Box(*box),
        }
        self.tell(write_table(self.home / "fix.csv", row), options, kill)
        self.chosen[picture] = box

    @precondition(lambda self: self.is_settled)
    @rule(picture=PICTURES, box=st.none() | BOXES, options=OPTIONS, kill=KILLS)
    def reject(self, picture, box, options, kill):
        if self.is_retouched(picture):
            return
        self.rejected.setdefault(picture, []).append(Box(*box_of(self.out, picture)))
        cells = {"remake": 1, "box": Box(*box) if box else "auto"}
        self.tell(ticked(self.out, self.root / "rejects.csv", picture, **cells), options, kill)
        self.approved.pop(picture, None)
        # A remake that placement chose must stay where it is, as a chosen box must.
        self.chosen[picture] = box or box_of(self.out, picture)
        assert box or Box(*self.chosen[picture]) not in self.rejected[picture]

    @precondition(lambda self: self.is_settled)
    @rule(picture=PICTURES, options=OPTIONS, kill=KILLS)
    def approve(self, picture, options, kill):
        if self.is_retouched(picture):
            return
        self.approved[picture] = pixels(self.files_of(picture)[0])
        table = ticked(self.out, self.root / "rejects.csv", picture, approve=1, box="")
        self.tell(table, options, kill)

    @precondition(lambda self: self.is_settled)
    @rule(picture=PICTURES)
    def retouch(self, picture):
        if not self.is_retouched(picture):
            self.events += 1
            path = save(noise_plate(160, 120, seed=100 + self.events), self.files_of(picture)[0])
            self.retouched[path.relative_to(self.out).as_posix()] = path.read_bytes()
            self.is_settled = False

    @rule(picture=PICTURES)
    def delete(self, picture):
        for path in [] if self.is_retouched(picture) else self.files_of(picture):
            path.unlink()
            self.is_settled = False

    @rule(green=st.integers(0, 255))
    def resave_the_product(self, green):
        save(disc(colour=(200, green, 30)), self.home / "products/p0.png")

    @rule()
    def move(self):
        self.events += 1
        self.home = self.home.rename(self.root / f"studio{self.events}")

    @invariant()
    def retouched_files_are_untouched(self):
        for name, content in self.retouched.items():
            assert (self.out / name).read_bytes() == content

    @invariant()
    def approved_pictures_never_change(self):
        for picture, approved in self.approved.items():
            for path in [] if self.is_retouched(picture) else self.files_of(picture):
                assert np.array_equal(pixels(path), approved)

    @precondition(lambda self: self.is_settled)
    @invariant()
    def decisions_are_followed(self):
        entries = sheet(self.out)
        assert {name for name, entry in entries.items() if entry["approved"]} == set(self.approved)
        for picture, box in self.chosen.items():
            if not self.is_retouched(picture):
                background = noise_plate(160, 120, seed=int(picture[-1])).pixels
                drawn = (pixels(self.files_of(picture)[0]) != background).any(axis=2)
                assert box_of(self.out, picture) == box and drawn[Box(*box).slices].mean() > 0.7

    @precondition(lambda self: self.is_settled)
    @invariant()
    def the_sheet_equals_the_folder(self):
        files, entries = pictures_under(self.out), sheet(self.out)
        assert set(entries) == {name.rpartition(".")[0] for name in files}
        assert set(self.retouched) <= shown_files(self.out) <= set(files)
        for picture, entry in entries.items():
            assert ("retouched" in entry["labels"]) == self.is_retouched(picture)
            assert not entry["failed"] and (self.out / entry["thumbnail"]).is_file()
        for picture in ("p0/b0", "p0/b1"):
            forms = {pixels(path).tobytes() for path in self.files_of(picture)}
            assert len(forms) == 1 or self.is_retouched(picture)
        assert not files_naming(self.out, self.root.name)


TestLife = Life.TestCase
TestLife.settings = settings(
    max_examples=30, stateful_step_count=25, suppress_health_check=list(HealthCheck)
)
