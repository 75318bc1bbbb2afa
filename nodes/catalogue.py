"""A whole catalogue as one node, on the runner that `carecom batch` uses."""

from collections.abc import Iterator
from typing import Any

from comfy_api.latest import io, ui

from carecom_core.finishing.look import Look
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
from .host import errands, folders
from .host.catalogues import remember, tools_for
from .host.drawing import Drawing
from .host.progress import Progress, tell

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
                io.Combo.Input("renderer", ["exact", "carecom", "edit"]),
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
                io.Image.Input(
                    "drawn",
                    optional=True,
                    lazy=True,
                    raw_link=True,
                    tooltip="For edit: what your nodes draw from Edit Source.",
                ),
            ],
            outputs=[io.String.Output("report")],
            hidden=[io.Hidden.prompt, io.Hidden.unique_id],
            is_output_node=True,
            enable_expand=True,
        )

    @classmethod
    def fingerprint_inputs(cls, **_: Any) -> float:
        """Always run: the job itself knows what is left to do."""
        return float("nan")

    @classmethod
    def check_lazy_status(cls, **_: Any) -> list[str]:
        """The host must never evaluate `drawn`: it has a value only within a picture."""
        return []

    @classmethod
    def execute(cls, **given: Any) -> io.NodeOutput:
        if given["renderer"] != "edit" or given["list_only"]:
            return cls._run(given)
        cls._job(given)  # A mistake is reported before any model loads.
        fixed = Drawing(cls.hidden.prompt, given.get("drawn")).fixed
        return errands.expansion(lambda linked, _: cls._run(given | linked), fixed)

    @classmethod
    def _job(cls, given: dict[str, Any]) -> Job:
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
            Exact(look) if is_exact else tools.generative(look, {}),
            tools.placing(given.get("method", DEFAULT_METHOD)),
            given["format"],
            None if given["layers"] == "none" else given["layers"],
            tools.permit,
            tools.cutter,
            given.get("redraw", False),
        )
        for name in {item.product_name for item in job.plan.items}:
            folders.writable(out / name)
        return job

    @classmethod
    def _run(cls, given: dict[str, Any]) -> io.NodeOutput:
        job = cls._job(given)
        if not given["list_only"]:
            remember(job.out, given, cls.hidden)
        report = dry_run(job) if given["list_only"] else runner.run(job, Progress("pictures"))
        report.notes.update(_idle_inputs(given, cls.hidden.prompt))
        lines = report.lines()[-REPORT_LINES:]
        summary = tell(lines[-1])
        if not given["list_only"]:
            lines.append(f"review: {folders.from_output(review_path(Store(job.out)))}")
        text = "\n".join(lines)
        return io.NodeOutput(text, ui=summary | ui.PreviewText(text).as_dict())


def _idle_inputs(given: dict[str, Any], prompt: dict[str, Any]) -> Iterator[str]:
    renderer = given["renderer"]
    if renderer != "carecom" and (given["finetune_steps"] or given.get("model")):
        yield f"the model and finetune_steps have no effect on the {renderer} renderer"
    if renderer != "edit" and given.get("drawn"):
        yield f"drawn has no effect on the {renderer} renderer; choose edit"
    if renderer == "edit":
        sources_own = sockets.look_of(Drawing(prompt, given["drawn"]).widgets)
        if sources_own not in {Look(), sockets.look_of(given)}:
            yield "light and shadows follow this node's settings, and not Edit Source's"


def _fine_inputs() -> list[Any]:
    inputs = [
        io.String.Input("view", default="", tooltip="Which photo of each product to use, by name."),
        sockets.method_input(),
        sockets.weights_input(),
        *sockets.exact_inputs(),
        *sockets.finishing_inputs(),
    ]
    return [*sockets.advanced(inputs), *sockets.light_inputs()]
