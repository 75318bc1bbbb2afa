"""Plumbing for both cores. It lives in the lower one because imports go one way."""
