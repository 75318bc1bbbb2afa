"""For research and teaching: the miniature, rendering for training, and evaluation."""
