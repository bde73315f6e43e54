from tests.jobs.cluster import cluster  # noqa: F401
