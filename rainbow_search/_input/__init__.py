"""Turns a user's table and target into integer codes and numbers. The only layer that knows dataframes."""
