"""The search with curves and a prior on the order."""
