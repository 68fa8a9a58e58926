"""Graphs as structure, with no data."""
