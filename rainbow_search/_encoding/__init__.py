"""Fitted mappings from levels to numbers, and their saving and export. Needs neither XGBoost nor Optuna."""
