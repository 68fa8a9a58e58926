"""The discovery methods."""
