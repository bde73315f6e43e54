"""What an agent did while it answered: read from its activities, or fetched afterwards."""
