"""Who a test runs as: profiles, their tokens, and encryption at rest."""
