"""Versioned safetensors files, and strict loading. This imports torch."""

from ftopnet_core.support.weights import WeightsFormat, load_strictly, require_shapes, shapes_of

__all__ = ["WeightsFormat", "load_strictly", "require_shapes", "shapes_of"]
