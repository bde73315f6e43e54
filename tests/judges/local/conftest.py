import pytest

from turnproof.judges.local.grader import LocalGrader


@pytest.fixture(scope="session")
def grader():
    """The real models, downloaded on first use."""
    grader = LocalGrader()
    grader.load("meaning")
    return grader
