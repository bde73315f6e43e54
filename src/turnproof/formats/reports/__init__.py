"""Runs and comparisons as documents to read."""
