"""The public transformers. Start at ``search.py``, or at ``plan_encoder.py`` for a fit without a search."""
