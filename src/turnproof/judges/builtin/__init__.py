"""The built-in judge: a small open language model that runs in our own process."""
