"""Where a product belongs in a picture: FTOPNet, a scorer on DINOv2, and their training."""
