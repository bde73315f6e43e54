from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of public files beside the checkout, which are read in place."""
    if not SHARED.is_dir():
        pytest.skip("the shared folder of public files is not beside the checkout")
    return SHARED
