"""Agents, profiles and the judge: setting them up, finding them by name and trying them."""
