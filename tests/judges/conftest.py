import pytest

from tests.judges.scripted import scripted_judge


@pytest.fixture
async def judge():
    async with scripted_judge() as scripted:
        yield scripted
