"""The pages on which agents are set up, and test sets are made and edited."""
