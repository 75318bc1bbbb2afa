"""Cutting a product out of a photo. `cutter` is the way in; only `models` and `sam` use torch."""
