"""Typed data, with no input or output."""
