"""Takes a plan, a recipe per column, and returns held-out scores. Owns folds, models and caches."""
