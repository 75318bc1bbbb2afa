"""The binding to the host's UNet: calibration through its patch hooks.

The references' features travel with the positive conditioning. The host never batches conditionings
whose extra inputs differ, so a call is either wholly conditional or has no features at all.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import comfy.lora
from comfy.model_patcher import ModelPatcher
from comfy.patcher_extension import WrappersMP
from torch import Tensor, nn

from carecom_core.lab.evaluation.trace import Trace
from carecom_core.renderers.carecom.model.adapter import Adapter, calibrators_of
from carecom_core.renderers.carecom.model.architecture import PROJECTION
from carecom_core.renderers.carecom.model.calibration import Calibration, Calibrators
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
from carecom_core.renderers.carecom.model.kernel import attend
from carecom_core.renderers.carecom.model.tokens import Tokens
from carecom_core.renderers.carecom.switches import Switches
from carecom_core.support.errors import UserError

from .memory import patcher_for

KEY = "carecom"
CALIBRATION, TRACE, STEP = "carecom_calibration", "carecom_trace", "carecom_step"
GLOBAL, LOCAL = "carecom_global", "carecom_local"

Options = dict[str, Any]


@dataclass(frozen=True)
class Binding:
    """What one of our MODELs carries through every clone."""

    base: Checkpoint
    precision: str
    adapter: Adapter | None = None
    chosen: Switches = Switches()
    """By Calibrate Features."""

    @property
    def switches(self) -> Switches:
        """What training switched off stays off."""
        return self.chosen & (self.adapter.switches if self.adapter else self.base.switches)

    def calibrators(self) -> Calibrators | None:
        return calibrators_of(self.base, self.adapter)


@dataclass
class _Step:
    """One UNet call's state. The host copies its options freely, but not what they point to."""

    tokens: Tokens
    calibrated: Tensor | None = None
    """Set between the encoder and the decoder."""
    crossing: bool = False
    """Whether the next attention is a decoder block's cross-attention."""


def binding_of(model: ModelPatcher) -> Binding:
    binding = model.get_attachment(KEY)
    if not isinstance(binding, Binding):
        kind = type(model.model.model_config).__name__
        raise UserError(
            f"this MODEL ({kind}) lacks ObjectStitch's reference input and 9-channel UNet; "
            "connect one from Load CareCom Model"
        )
    return binding


def bind(model: ModelPatcher, binding: Binding) -> None:
    """Give `model` these calibrators and switches, in place of any that it had."""
    options = model.model_options["transformer_options"]
    if model.get_attachment(KEY) is None:
        model.add_wrapper_with_key(WrappersMP.DIFFUSION_MODEL, KEY, _begin_step)
        model.set_model_output_block_patch(_calibrate)
        model.set_model_attn2_patch(_extend_context)
    model.set_attachments(KEY, binding)
    if calibrators := binding.calibrators():
        patcher = _calibration(calibrators, binding)
        options[CALIBRATION] = patcher.model
        model.set_additional_models(KEY, [patcher])


def _calibration(calibrators: Calibrators, binding: Binding) -> ModelPatcher:
    outputs, inputs = binding.base.shapes[PROJECTION + "weight"]
    projection = nn.Linear(inputs, outputs, device="meta")
    projection.load_state_dict(binding.base.read(PROJECTION), assign=True)
    patcher = patcher_for(Calibration(calibrators, projection, binding.switches))
    # How the host copies it for another card. Every card still calls this one, which is small
    # and moves its weights to the features.
    patcher.cached_patcher_init = _copy, (calibrators, binding)
    return patcher


def _copy(calibrators: Calibrators, binding: Binding, **_: Any) -> ModelPatcher:
    return _calibration(copy.deepcopy(calibrators), binding)


def with_switches(model: ModelPatcher, switches: Switches) -> ModelPatcher:
    clone = model.clone()
    bind(clone, replace(binding_of(model), chosen=switches))
    return clone


def with_adapter(model: ModelPatcher, adapter: Adapter) -> ModelPatcher:
    """A clone with the adapter in place of any earlier one. Other LoRAs stay."""
    binding, clone = binding_of(model), model.clone()
    # The host's patches only add up, so an earlier adapter's are taken back at strength -1.
    for each, strength in ((binding.adapter, -1.0), (adapter, 1.0)):
        if each and each.lora:
            names = comfy.lora.model_lora_keys_unet(model.model, {})
            clone.add_patches(comfy.lora.load_lora(each.lora_tensors(), names), strength)
    bind(clone, replace(binding, adapter=adapter))
    return clone


def with_trace(model: ModelPatcher, trace: Trace) -> ModelPatcher:
    clone = model.clone()
    clone.model_options["transformer_options"][TRACE] = trace
    return clone


def _begin_step(
    run: Callable[..., Tensor],
    x: Tensor,
    timesteps: Tensor,
    context: Tensor,
    y: Tensor | None,
    control: Any,
    options: Options,
    **extra: Any,
) -> Tensor:
    options = {"optimized_attention_override": _attend} | options
    if GLOBAL in extra and CALIBRATION in options:
        options[STEP] = _Step(Tokens(extra[GLOBAL], extra[LOCAL]))
    return run(x, timesteps, context, y, control, options, **extra)


def _calibrate(middle: Tensor, skip: Tensor, options: Options) -> tuple[Tensor, Tensor]:
    if options["block"] == ("output", 0) and (step := options.get(STEP)):
        calibrated = options[CALIBRATION].calibrate(step.tokens, skip, middle)
        step.calibrated = options[CALIBRATION].project(calibrated, step.tokens.local)
        if TRACE in options:
            options[TRACE].record_tokens(calibrated)
    return middle, skip


def _extend_context(
    query: Tensor, keys: Tensor, values: Tensor, options: Options
) -> tuple[Tensor, Tensor, Tensor]:
    if (step := options.get(STEP)) and step.calibrated is not None:
        step.crossing = True
        join = options[CALIBRATION].decoder_context
        return query, join(keys, step.calibrated), join(values, step.calibrated)
    return query, keys, values


def _attend(
    default: Callable[..., Tensor],
    query: Tensor,
    keys: Tensor,
    values: Tensor,
    heads: int,
    **extra: Any,
) -> Tensor:
    """The host's attention, except where something faster gives the same result."""
    if keys.shape[1] == 1:  # The unconditional token: a softmax over one key is 1.
        return values.expand(-1, query.shape[1], -1)
    options = extra["transformer_options"]
    if TRACE in options and (step := options.get(STEP)) and step.crossing:
        step.crossing = False
        options[TRACE].record_attention(str(options["block"][1]), query, keys, heads)
    if query.is_cpu and extra.get("mask") is None and not extra.get("skip_reshape"):
        return attend(query, keys, values, heads)  # The host's default there is sub-quadratic.
    return default(query, keys, values, heads, **extra)
