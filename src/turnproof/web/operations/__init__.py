"""The page of an agent's schedules and webhooks."""
