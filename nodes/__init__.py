"""The nodes. Each declares its sockets, converts, calls a core and returns."""
