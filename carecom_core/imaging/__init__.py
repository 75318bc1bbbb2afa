"""Pictures, boxes, windows and layers, in NumPy. Only `tensors` imports torch."""
