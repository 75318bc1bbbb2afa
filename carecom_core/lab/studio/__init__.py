"""A small ray tracer for the demo and for the miniature's world."""
