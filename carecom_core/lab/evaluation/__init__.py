"""Scores, plots and the paper's evaluation protocol."""
