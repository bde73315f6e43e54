from pathlib import Path

import pytest

pytest_plugins = ["tests.peers.fixtures", "tests.project", "tests.endpoint", "tests.serving"]

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of public files beside the checkout, which are read in place."""
    if not SHARED.is_dir():
        pytest.skip("the shared folder of public files is not beside the checkout")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def own_home(tmp_path_factory):
    """Keeps tests away from the user's keys and store."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TURNPROOF_HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("TURNPROOF_DATABASE_URL", raising=False)
        yield
