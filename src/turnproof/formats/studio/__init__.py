"""Copilot Studio's methods, results, solutions and templates."""
