"""Errors, files, hardware and limits: the one door to the plumbing that both cores share."""
