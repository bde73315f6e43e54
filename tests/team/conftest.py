import pytest

from tests.identity.tenant import tenant  # noqa: F401
from tests.jobs.cluster import cluster  # noqa: F401
from tests.team.people import team_server


@pytest.fixture
def team(project):
    """A team server that stores the runs that it starts, and leaves them there."""
    with team_server(project.folder) as served:
        served.workspace.launcher = lambda _run: None
        yield served
