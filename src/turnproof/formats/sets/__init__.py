"""Test sets in Turnproof's own YAML and JSON."""
