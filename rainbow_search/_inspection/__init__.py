"""What a fitted encoder can say of new rows: ``attribute`` and ``drift``."""
