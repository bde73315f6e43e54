"""Looking at runs, comparing them, and reviewing their grades."""
