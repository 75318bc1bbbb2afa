"""The `carecom` renderer: the paper's method, with its model, training and adapters."""
