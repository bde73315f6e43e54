"""Holding conversations, grading them, and summing up."""
