"""Checks read a recorded conversation and give a verdict."""
