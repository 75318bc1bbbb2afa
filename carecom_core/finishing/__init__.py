"""What turns a product, or a drawing of one, into a finished picture. NumPy only."""
