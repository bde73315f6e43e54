"""Forms that are made from settings, so that no setting is described twice."""
