"""What the channels that carry Bot Framework activities share."""
