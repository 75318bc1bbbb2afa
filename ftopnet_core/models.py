"""The pretrained models that both cores use. This file is light."""

from pathlib import Path

from ftopnet_core.support.hub import HubModel

SHIPPED = Path(__file__).with_name("weights")
DINOV2 = HubModel(
    "DINOv2",
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    88,
    option="--dinov2",
)
CLIP = HubModel(
    "CLIP",
    "timm/vit_base_patch32_clip_224.openai",
    "a6f597a30f7b82c51704746581f9a4e41421e878",
    605,
    ("open_clip_model.safetensors",),
)
