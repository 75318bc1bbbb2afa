"""The miniature: a whole CareCom small enough to train on a CPU, as a teaching model."""

from pathlib import Path

CHECKPOINT = Path(__file__).with_name("miniature.safetensors")
GUIDANCE = 2.0
"""At ObjectStitch's 5, so small a model overshoots its colours."""
