"""Turns a user's table into integer codes and numbers."""
