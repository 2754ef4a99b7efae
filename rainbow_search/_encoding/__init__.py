"""What a fitted encoder knows: its levels, and the expressions that map them to numbers."""
