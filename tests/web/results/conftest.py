import pytest


@pytest.fixture
def site(project, serve):
    """The server, with one agent named `bot`."""
    project.agent(kind="demo")
    return serve()
