"""A whole catalogue as one node, on the runner that `carecom batch` uses."""

from typing import Any

from comfy_api.latest import io, ui

from carecom_core.jobs import runner
from carecom_core.jobs.dry_run import dry_run
from carecom_core.jobs.job import Job
from carecom_core.jobs.plan import Sources, plan
from carecom_core.jobs.review import review_path
from carecom_core.jobs.store import Store
from carecom_core.renderers.exact.renderer import Exact
from ftopnet_core.methods import DEFAULT_METHOD

from . import sockets
from .base import schema
from .host import folders
from .host.catalogues import remember, tools_for
from .host.progress import tell

REPORT_LINES = 200


class Catalogue(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return schema(
            "Catalogue",
            "Catalogue Run",
            "Puts every product on every background, to review and deliver. Run again to resume.",
            inputs=[
                io.String.Input(
                    "products", default="products", tooltip="Upload a folder below, or choose one."
                ),
                io.String.Input(
                    "backgrounds",
                    default="backgrounds",
                    tooltip="Upload a folder below, or choose one.",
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
                *sockets.model_inputs(),
                io.Boolean.Input(
                    "redraw",
                    default=False,
                    optional=True,
                    tooltip="Draw again what an earlier release drew, unless it is approved.",
                ),
                *_fine_inputs(),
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
        view, is_exact = given.get("view", "").strip() or None, given["renderer"] == "exact"
        sources = Sources(
            products, backgrounds, table, given["seed"], view, given["variants"], folders.readable
        )
        tools, look = tools_for(given, cls.hidden), sockets.look_of(given)
        job = Job(
            plan(sources, out),
            out,
            Exact(look) if is_exact else tools.generative(look),
            tools.placing(given.get("method", DEFAULT_METHOD)),
            given["format"],
            None if given["layers"] == "none" else given["layers"],
            tools.permit,
            tools.cutter,
            given.get("redraw", False),
        )
        for name in {item.product_name for item in job.plan.items}:
            folders.writable(out / name)
        if not given["list_only"]:
            remember(out, given, cls.hidden)
        report = dry_run(job) if given["list_only"] else runner.run(job, tools.progress)
        if is_exact and (given["finetune_steps"] or given.get("model")):
            report.notes.add("the model and finetune_steps have no effect on the exact renderer")
        lines = report.lines()[-REPORT_LINES:]
        summary = tell(lines[-1])
        if not given["list_only"]:
            lines.append(f"review: {folders.from_output(review_path(Store(out)))}")
        text = "\n".join(lines)
        return io.NodeOutput(text, ui=summary | ui.PreviewText(text).as_dict())


def _fine_inputs() -> list[Any]:
    inputs = [
        io.String.Input("view", default="", tooltip="Which photo of each product to use, by name."),
        sockets.method_input(),
        sockets.weights_input(),
        *sockets.exact_inputs(),
        *sockets.finishing_inputs(),
    ]
    return [*sockets.advanced(inputs), *sockets.light_inputs()]
