"""The sizes past which an input is refused before any work. docs/files.md lists them."""

MAX_PIXELS = 200_000_000
MAX_VIEWS = 32
MAX_STEPS = 1000
MAX_ITEMS = 100_000
MAX_TABLE_BYTES = 50_000_000
MAX_SEED = 2**64 - 1
