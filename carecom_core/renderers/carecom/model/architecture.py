"""A checkpoint's sizes, read from its tensors' shapes."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from carecom_core.imaging.window import CONTEXT
from carecom_core.support.errors import UserError

UNET = "model.diffusion_model."
VAE = "first_stage_model."
ENCODER = "cond_stage_model."
TOWER = ENCODER + "transformer.vision_model."
PROJECTION = "proj_out."
UNCONDITIONAL = "learnable_vector"
CALIBRATORS = "calibrators."

LATENT_SCALE = 0.18215
LATENT_CHANNELS = 4
INPUT_CHANNELS = 9

Shapes = Mapping[str, Sequence[int]]


@dataclass(frozen=True)
class Stated:
    """What shapes do not tell. The defaults are ObjectStitch's; other files state their own."""

    resolution: int = 512
    unet_heads: int = 8
    tower_heads: int = 16
    window_context: float = CONTEXT


@dataclass(frozen=True)
class Architecture:
    unet_widths: tuple[int, ...]
    unet_attention: tuple[bool, ...]
    unet_blocks: int
    context_width: int
    vae_widths: tuple[int, ...]
    vae_blocks: int
    feature_width: int
    tower_layers: int
    tower_mlp: int
    patch: int
    reference_size: int
    mapper_layers: int
    stated: Stated = Stated()

    @property
    def downscale(self) -> int:
        return int(2 ** (len(self.vae_widths) - 1))

    @classmethod
    def of(cls, shapes: Shapes, stated: Stated) -> Architecture:
        _require_objectstitch(shapes)
        try:
            return cls._measure(shapes, stated)
        except (KeyError, IndexError, ValueError, ZeroDivisionError) as error:
            raise UserError(f"is an incomplete ObjectStitch checkpoint ({error!r})") from error

    @classmethod
    def _measure(cls, shapes: Shapes, stated: Stated) -> Architecture:
        def count(pattern: str) -> int:
            return next(n for n in itertools.count() if pattern.format(n) not in shapes)

        levels = 1 + sum(name.startswith(UNET) and name.endswith(".op.weight") for name in shapes)
        blocks = count(UNET + "output_blocks.{}.0.in_layers.0.weight") // levels - 1
        firsts = [f"{UNET}input_blocks.{1 + level * (blocks + 1)}." for level in range(levels)]
        vae_level = VAE + "encoder.down.{}.block.0.conv1.weight"
        width, _, patch, _ = shapes[TOWER + "embeddings.patch_embedding.weight"]
        tokens = shapes[TOWER + "embeddings.position_embedding.weight"][0] - 1
        return cls(
            unet_widths=tuple(shapes[first + "0.in_layers.2.weight"][0] for first in firsts),
            unet_attention=tuple(first + "1.norm.weight" in shapes for first in firsts),
            unet_blocks=blocks,
            context_width=shapes[PROJECTION + "weight"][0],
            vae_widths=tuple(shapes[vae_level.format(n)][0] for n in range(count(vae_level))),
            vae_blocks=count(VAE + "encoder.down.0.block.{}.conv1.weight"),
            feature_width=width,
            tower_layers=count(TOWER + "encoder.layers.{}.mlp.fc1.weight"),
            tower_mlp=shapes[TOWER + "encoder.layers.0.mlp.fc1.weight"][0],
            patch=patch,
            reference_size=round(tokens**0.5) * patch,
            mapper_layers=count(ENCODER + "mapper.resblocks.{}.ln_1.weight"),
            stated=stated,
        )


def _require_objectstitch(shapes: Shapes) -> None:
    first = shapes.get(UNET + "input_blocks.0.0.weight", ())
    parts = {
        "a UNet with 9 input channels": tuple(first[1:2]) == (INPUT_CHANNELS,),
        "the VAE": any(name.startswith(VAE) for name in shapes),
        "the CLIP vision tower": any(name.startswith(TOWER) for name in shapes),
        "the mapper": ENCODER + "final_ln.weight" in shapes,
        "proj_out": PROJECTION + "weight" in shapes,
        UNCONDITIONAL: UNCONDITIONAL in shapes,
    }
    if missing := [part for part, present in parts.items() if not present]:
        raise UserError(
            f"is not an ObjectStitch checkpoint: it lacks {', '.join(missing)}. "
            "`carecom download` fetches the right file"
        )
