"""How a fitted encoder learns further rows: ``update`` and ``update_transform``."""
