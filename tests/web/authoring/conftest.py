import pytest

from tests.identity.tenant import tenant  # noqa: F401
from turnproof.workspace.setup.setups import add_setup


@pytest.fixture
def site(served):
    """A server with one agent, the demo's, named `bot`."""
    add_setup(served.workspace, "agents", "bot", {"kind": "demo"})
    return served
