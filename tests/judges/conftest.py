import pytest

from tests.judges.scripted import scripted_judge
from tests.peers.fixtures import llama_server  # noqa: F401


@pytest.fixture
async def judge():
    async with scripted_judge() as scripted:
        yield scripted
