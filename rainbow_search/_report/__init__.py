"""Reads a finished search, computes the evidence once, and renders it."""
