"""The training rows as codes and numbers, and the ways in which they are split."""
