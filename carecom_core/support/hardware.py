"""Devices and number formats. This imports torch."""

from ftopnet_core.support.hardware import (
    autocast,
    best_device,
    compute_dtype,
    cpu_has,
    fast_layout,
    pictures_at_once,
    wide_range_dtype,
)

__all__ = [
    "autocast",
    "best_device",
    "compute_dtype",
    "cpu_has",
    "fast_layout",
    "pictures_at_once",
    "wide_range_dtype",
]
