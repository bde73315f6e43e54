"""Turnproof tests conversational agents."""
