"""What pytest loads in every project. It imports the product only for a file or a fixture that needs it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from turnproof.library.dialogue import Dialogue
    from turnproof.library.runs import AgentChoice


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("turnproof")
    group.addoption("--turnproof-agent", metavar="NAME", help="The agent. Needed where there are several.")
    group.addoption("--turnproof-profile", metavar="NAME", help="The identity to test as.")
    group.addoption(
        "--turnproof-concurrency", metavar="N", type=int, help="How many conversations speak at once."
    )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not file_path.name.endswith((".turnproof.yaml", ".turnproof.yml")):
        return None
    from turnproof.pytest_plugin.collecting import SetFile

    return SetFile.from_parent(parent, path=file_path)


@pytest.fixture
def talk(request: pytest.FixtureRequest) -> Iterator[Callable[..., Dialogue]]:
    """Starts conversations with an agent, which end with the test: `talk().ask("Hi").expect("not_empty")`."""
    from turnproof import Dialogue, TurnproofError
    from turnproof.pytest_plugin.collecting import settings_folder

    option = request.config.getoption
    with ExitStack() as stack:

        def start(agent: AgentChoice = None, *, profile: str | None = None) -> Dialogue:
            __tracebackhide__ = True
            agent, profile = agent or option("turnproof_agent"), profile or option("turnproof_profile")
            try:
                dialogue = Dialogue(agent, profile=profile, folder=settings_folder(request.path))
            except TurnproofError as error:
                raise error.with_traceback(None) from None  # the frames would bury what it says
            return stack.enter_context(dialogue)

        yield start
