import aiohttp
import pytest


@pytest.fixture
async def web():
    async with aiohttp.ClientSession() as session:
        yield session
