"""A plan, and the kinds of feature in it. Each kind knows how to learn its mapping from one training set."""
