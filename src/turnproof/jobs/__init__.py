"""Background work. Nothing else imports DBOS."""
