"""Calls to other machines, and keeping their secrets out of what is stored."""
