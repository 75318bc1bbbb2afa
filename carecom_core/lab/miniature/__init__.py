"""The miniature: a whole CareCom small enough to train on a CPU, as a teaching model."""

from pathlib import Path

CHECKPOINT = Path(__file__).with_name("miniature.safetensors")
