"""Which pieces of context earn their tokens."""
