"""Grouping what did not pass by what it has in common, with no model."""
