"""Learns a plan so that no training row is encoded with its own target."""
