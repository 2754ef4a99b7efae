"""Decides which plans to score and which one wins."""
