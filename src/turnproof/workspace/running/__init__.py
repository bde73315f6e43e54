"""Planning runs and carrying them out, in this process or on a worker."""
