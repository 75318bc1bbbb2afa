"""Catalogue runs: planning, decisions, records, the runner and the review sheet."""
