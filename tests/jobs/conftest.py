import pytest

from tests.jobs.cluster import cluster  # noqa: F401


@pytest.fixture(params=["sqlite", "postgresql"])
def on_both(request, project, endpoint, monkeypatch):
    """The project's workspace on each database. Its commands use the same."""
    if request.param == "postgresql":
        monkeypatch.setenv("TURNPROOF_DATABASE_URL", request.getfixturevalue("postgres").new_database())
    with project.workspace() as workspace:
        yield workspace
