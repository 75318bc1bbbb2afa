"""ObjectStitch with CareCom's calibrators: what both UNets share, and the diffusers binding."""
