"""Everything that binds to the host's models, hooks, folders and progress."""
