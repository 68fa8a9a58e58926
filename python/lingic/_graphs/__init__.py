"""Graphs, and what is known or said about them."""
