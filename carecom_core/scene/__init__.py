"""What is read from a background: its light, what stands in front, and where a product goes."""
