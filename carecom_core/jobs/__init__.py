"""Catalogue runs: planning, records, the runner and the review sheet."""
