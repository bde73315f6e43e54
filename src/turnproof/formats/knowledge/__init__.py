"""Documents that an agent answers from."""
