"""The `edit` renderer: the `exact` picture, fused by a modern edit model or by any graph."""
