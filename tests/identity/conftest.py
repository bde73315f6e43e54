from tests.identity.tenant import tenant  # noqa: F401
