"""The tests of the Copilot Studio Kit."""
