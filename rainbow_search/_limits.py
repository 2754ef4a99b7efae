"""The sizes past which input is refused. docs/deployment.md lists them."""

MAX_LEVELS = 10_000_000
MAX_ITEMS = 10_000  # in one list
MAX_CELL_CHARACTERS = 2_000_000
MAX_CLASSES = 1_000
MAX_INDICATOR_CELLS = 2_000_000_000
