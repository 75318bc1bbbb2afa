"""Reading a background: its free surfaces, the scale at each point and the camera's pitch."""
