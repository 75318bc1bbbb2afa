"""Product photos and a background in, a full-size composite out. See `carecom_core.api`."""
