"""A fit on a table that stays in its engine. A sample is searched, and the engine sums all rows by level."""
