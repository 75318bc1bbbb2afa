"""Our socket types, and the groups of inputs that several nodes share."""

from dataclasses import fields
from typing import Any, get_args

import comfy.samplers
from comfy_api.latest import io

from carecom_core.finishing.look import Look, ReadPlate, hex_colour
from carecom_core.renderers.carecom.switches import PURPOSES
from carecom_core.support.errors import about
from carecom_core.support.limits import MAX_SEED, MAX_STEPS
from ftopnet_core.methods import DEFAULT_METHOD, METHODS
from ftopnet_core.profile import STANCES

from .host.sampling import AUTHORS, Sampler

ENCODER = io.Custom("CARECOM_ENCODER")
PRODUCT = io.Custom("CARECOM_PRODUCT")
REFERENCES = io.Custom("CARECOM_REFERENCES")
WINDOW = io.Custom("CARECOM_WINDOW")
LAYERS = io.Custom("CARECOM_LAYERS")
COLOUR = io.Custom("CARECOM_COLOUR")

SOURCE_VIEWS = 3
NOT_GIVEN = "not given"
POLARITIES = "auto", "white is the product", "white is the backdrop"


def product_inputs() -> list[Any]:
    return [
        PRODUCT.Input("product", optional=True, tooltip="From Load Products or Add Product Views."),
        io.Image.Input(
            "views", optional=True, tooltip="Or views of one product, as a batch or a list."
        ),
        io.Mask.Input("view_masks", optional=True, tooltip="Without them, the product is cut out."),
        COLOUR.Input(
            "colour", optional=True, tooltip="The background's; the product is converted to it."
        ),
        polarity_input(),
    ]


def polarity_input() -> Any:
    return io.Combo.Input(
        "polarity",
        POLARITIES,
        optional=True,
        advanced=True,
        tooltip="What white means in the masks. Auto judges by the corners and the picture.",
    )


def facts_inputs() -> list[Any]:
    return [
        io.String.Input(
            "height",
            default="",
            optional=True,
            tooltip="Its true height, as 12 cm, 120mm or 4.7 in.",
        ),
        io.Combo.Input("stance", [NOT_GIVEN, *STANCES], optional=True, tooltip="How it rests."),
    ]


def box_input(tooltip: str) -> Any:
    return io.BoundingBox.Input(
        "box", optional=True, socketless=False, force_input=True, tooltip=tooltip
    )


def place_inputs() -> list[Any]:
    return [
        box_input("Where the product goes."),
        io.Mask.Input("box_mask", optional=True, tooltip="Or a mask, whose bounds are the box."),
    ]


def seed_input() -> Any:
    return io.Int.Input(
        "seed", default=0, min=0, max=MAX_SEED, control_after_generate=io.ControlAfterGenerate.fixed
    )


def strength_input(name: str, tooltip: str, default: float = 1.0, **options: Any) -> Any:
    return io.Float.Input(
        name, default=default, min=0, max=1, step=0.05, tooltip=tooltip, **options
    )


def method_input() -> Any:
    return io.Combo.Input(
        "method",
        METHODS,
        default=DEFAULT_METHOD,
        tooltip="Both and scene read the surfaces. The scorer is non-commercial.",
    )


def weights_input() -> Any:
    return io.String.Input(
        "weights",
        default="",
        optional=True,
        advanced=True,
        tooltip="A folder from `ftopnet train`. Empty is the shipped weights.",
    )


def exact_inputs() -> list[Any]:
    return [
        strength_input("match", "Match exposure, shading, white balance, softness and grain."),
        strength_input("colour_lock", "Limit how far the light may shift the product's colours."),
        strength_input("contact_shadow", "The shadow where the product meets the ground."),
        strength_input("cast_shadow", "The shadow that falls away from the light."),
        io.Boolean.Input("estimate_light", default=True, tooltip="Off uses the two values below."),
        io.Float.Input(
            "shadow_direction",
            default=60,
            min=-180,
            max=180,
            step=5,
            tooltip="In degrees: 0 falls away from the camera, and 90 to the right.",
        ),
        strength_input("shadow_softness", "0 is sunlight and 1 is overcast.", 0.5),
        strength_input("reflection", "For a glossy surface.", 0),
    ]


def light_inputs() -> list[Any]:
    inputs = [
        io.Float.Input(
            "light_height",
            default=0,
            min=0,
            max=90,
            step=5,
            tooltip="Degrees above the horizon: a low light throws a long shadow. 0 is estimated.",
        ),
        strength_input("shadow_strength", "How dark a shadow is. 0 is estimated.", 0),
        io.String.Input("light_colour", default="", tooltip="Such as ffd9a0. Empty is estimated."),
        io.String.Input(
            "ambient_colour", default="", tooltip="The same, for the light in shadows."
        ),
        io.Boolean.Input(
            "estimate_gloss",
            default=True,
            tooltip="With reflection at 0, a surface that looks glossy still gets one.",
        ),
        io.Combo.Input(
            "read_plate",
            list(get_args(ReadPlate)),
            default=Look.read_plate,
            tooltip="Read the plate's light and surfaces. Auto does if that needs no download.",
        ),
    ]
    return advanced(inputs)


def advanced(inputs: list[Any]) -> list[Any]:
    for each in inputs:
        each.optional = each.advanced = True
    return inputs


def look_of(widgets: dict[str, Any]) -> Look:
    """From the widgets above. They cannot be empty, so a switch or a 0 leaves one to the plate."""
    look = {field.name: widgets[field.name] for field in fields(Look) if field.name in widgets}
    if widgets.get("estimate_light", True):
        look |= {"shadow_direction": None, "shadow_softness": None}
    if widgets.get("estimate_gloss", True):
        look["reflection"] = look.get("reflection") or None
    for name in ("light_height", "shadow_strength"):
        look[name] = look.get(name) or None
    for name in ("light_colour", "ambient_colour"):
        with about(name):
            look[name] = hex_colour(text) if (text := look.get(name, "").strip()) else None
    return Look(**look, background_back=widgets.get("finish", True))


def finishing_inputs() -> list[Any]:
    return [
        io.Boolean.Input("finish", default=True, tooltip="Off keeps the box as the model drew it."),
        strength_input("detail_back", "Restore real lettering and detail."),
    ]


def sampler_inputs() -> list[Any]:
    samplers = comfy.samplers.KSampler
    return [
        io.Int.Input("steps", default=Sampler.steps, min=1, max=MAX_STEPS),
        io.Float.Input("cfg", default=Sampler.cfg, min=0, max=30, step=0.1),
        io.Combo.Input(
            "sampler_name",
            [*samplers.SAMPLERS, AUTHORS],
            default=Sampler.sampler_name,
            tooltip=f"The authors use {AUTHORS} for 50 steps; it has its own schedule.",
        ),
        io.Combo.Input("scheduler", samplers.SCHEDULERS, default=Sampler.scheduler),
    ]


def switch_inputs() -> list[Any]:
    return [
        io.Boolean.Input(name, default=True, tooltip=f"{purpose[0].upper()}{purpose[1:]}.")
        for name, purpose in PURPOSES.items()
    ]


def model_inputs() -> list[Any]:
    return [
        io.Model.Input("model", optional=True, tooltip="With vae and encoder, for carecom."),
        io.Vae.Input("vae", optional=True),
        ENCODER.Input("encoder", optional=True),
    ]


def composite_outputs() -> list[Any]:
    return [
        io.Image.Output("image"),
        io.Mask.Output("edit_mask", tooltip="Outside it, every pixel is the background's."),
        LAYERS.Output("layers"),
        io.String.Output("flags", tooltip="Why the picture is doubtful; empty if it is not."),
    ]
