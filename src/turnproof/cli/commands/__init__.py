"""A module for each group of commands. They import the product only when they run, to keep `--help` quick."""
