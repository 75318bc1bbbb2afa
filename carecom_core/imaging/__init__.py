"""Pictures, boxes, product views and windows, in NumPy. Nothing here imports torch."""
