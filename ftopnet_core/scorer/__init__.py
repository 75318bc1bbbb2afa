"""A scorer of position and size on frozen DINOv2 features."""
