"""The renderers, and the one contract that they keep."""
