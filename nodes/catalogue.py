"""A whole catalogue as one node, on the runner that `carecom batch` uses."""

from dataclasses import fields
from functools import partial
from typing import Any

from comfy_api.latest import io, ui

from carecom_core.jobs import runner
from carecom_core.jobs.dry_run import dry_run
from carecom_core.jobs.job import Job, Placing
from carecom_core.jobs.plan import Sources, plan
from carecom_core.jobs.review import review_path
from carecom_core.jobs.store import Store
from carecom_core.renderers.carecom.renderer import CareCom
from carecom_core.renderers.carecom.training.settings import Settings
from carecom_core.renderers.exact.renderer import Exact
from carecom_core.support.errors import UserError
from ftopnet_core.methods import DEFAULT_METHOD

from . import sockets
from .base import schema
from .host import folders
from .host.backend import HostBackend
from .host.graph import upstream_digest
from .host.memory import hosted_cutter, hosted_placement
from .host.progress import Progress, tell
from .host.sampling import Sampler

MODEL_INPUTS = "model", "vae", "encoder"
REPORT_LINES = 200


class Catalogue(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return schema(
            "Catalogue",
            "Catalogue Run",
            "Puts every product on every background, and writes a review sheet. Run again to resume.",
            inputs=[
                io.String.Input(
                    "products", default="products", tooltip="A folder in the input folder."
                ),
                io.String.Input(
                    "backgrounds", default="backgrounds", tooltip="A folder in the input folder."
                ),
                io.String.Input(
                    "table", default="", tooltip="A CSV of the pairs to make, if not all."
                ),
                io.String.Input(
                    "out", default="catalogue", tooltip="A folder in the output folder."
                ),
                io.Combo.Input("renderer", ["exact", "carecom"]),
                io.Combo.Input("format", ["png", "jpg", "tif", "webp"]),
                io.Combo.Input("layers", ["none", "png", "psd"]),
                io.Int.Input(
                    "variants", default=1, min=1, max=100, tooltip="Pictures for each pair."
                ),
                io.Boolean.Input(
                    "list_only", default=False, tooltip="A dry run: list the work and bad inputs."
                ),
                sockets.seed_input(),
                *sockets.sampler_inputs(),
                io.Int.Input(
                    "finetune_steps",
                    default=0,
                    min=0,
                    max=100_000,
                    tooltip="Above 0, an adapter is trained for each product that lacks one.",
                ),
                io.Model.Input(
                    "model", optional=True, tooltip="With vae and encoder, for carecom."
                ),
                io.Vae.Input("vae", optional=True),
                sockets.ENCODER.Input("encoder", optional=True),
                io.Boolean.Input(
                    "redraw",
                    default=False,
                    optional=True,
                    tooltip="Draw again what an earlier release drew, unless it is approved.",
                ),
            ],
            outputs=[io.String.Output("report")],
            hidden=[io.Hidden.prompt, io.Hidden.unique_id],
            is_output_node=True,
        )

    @classmethod
    def fingerprint_inputs(cls, **_: Any) -> float:
        """Always run: the job itself knows what is left to do."""
        return float("nan")

    @classmethod
    def execute(cls, **given: Any) -> io.NodeOutput:
        out, names = (
            folders.writable(folders.typed("out", given["out"])),
            ("products", "backgrounds", "table"),
        )
        products, backgrounds, table = (
            folders.readable(given[n]) if given[n].strip() else None for n in names
        )
        sources = Sources(
            products, backgrounds, table, given["seed"], None, given["variants"], folders.readable
        )
        renderer = Exact() if given["renderer"] == "exact" else _carecom(given, cls.hidden)
        placing = Placing(partial(hosted_placement, DEFAULT_METHOD), DEFAULT_METHOD)
        layers = None if given["layers"] == "none" else given["layers"]
        job = Job(
            plan(sources, out),
            out,
            renderer,
            placing,
            given["format"],
            layers,
            folders.readable,
            hosted_cutter(),
            given.get("redraw", False),
        )
        for name in {item.product_name for item in job.plan.items}:
            folders.writable(out / name)
        report = dry_run(job) if given["list_only"] else runner.run(job, Progress("pictures"))
        if given["renderer"] == "exact" and (given["finetune_steps"] or given.get("model")):
            report.notes.add("the model and finetune_steps have no effect on the exact renderer")
        lines = report.lines()[-REPORT_LINES:]
        if not given["list_only"]:
            lines.append(f"review: {folders.from_output(review_path(Store(out)))}")
        tell(text := "\n".join(lines))
        return io.NodeOutput(text, ui=ui.PreviewText(text))


def _carecom(given: dict[str, Any], hidden: Any) -> CareCom:
    if missing := [name for name in MODEL_INPUTS if given.get(name) is None]:
        raise UserError(f"the carecom renderer needs these inputs: {', '.join(missing)}")
    model, vae, encoder = (given[name] for name in MODEL_INPUTS)
    sampler = Sampler(*(given[field.name] for field in fields(Sampler)))
    graph = upstream_digest(hidden, "model")
    backend = HostBackend(model, vae, encoder.encode_product, sampler, graph)
    steps = given["finetune_steps"]
    return CareCom(backend, Settings(steps) if steps else None)
