"""Accounts, sharing, and what an administrator decides."""
