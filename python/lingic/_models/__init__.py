"""A graph together with data."""
