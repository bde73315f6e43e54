"""What keeps a server going by itself: schedules, webhooks, retention and backups."""
