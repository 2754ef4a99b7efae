"""Periods, and the filter that follows each level's effect through them."""
