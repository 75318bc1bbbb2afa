"""The `exact` renderer: the product's own pixels, with the scene's light and shadows."""
