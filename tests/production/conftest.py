import pytest

from tests.production.real_users import set_up_with_judge
from turnproof.emulator import Emulator


@pytest.fixture
def emulator(project, endpoint):
    with Emulator(transcript_delay=0, page_size=3) as emulator:
        set_up_with_judge(project, emulator, endpoint)
        yield emulator
