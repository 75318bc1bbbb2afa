"""The training loop. This imports torch."""

from ftopnet_core.support.loop import Figures, History, Optimiser, Run, Step, figures

__all__ = ["Figures", "History", "Optimiser", "Run", "Step", "figures"]
