"""Applying checks to a recorded conversation, and measuring how well they agree with people."""
