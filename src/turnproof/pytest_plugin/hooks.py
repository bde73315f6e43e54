"""What pytest loads in every project. It imports the product only for a file or a fixture that needs it."""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from turnproof.library.dialogue import Dialogue
    from turnproof.library.runs import AgentChoice
    from turnproof.pytest_plugin.talking import DialogueLog

_TALK: pytest.StashKey[DialogueLog] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("turnproof")
    group.addoption("--turnproof-agent", metavar="NAME", help="The agent. Needed where there are several.")
    group.addoption("--turnproof-profile", metavar="NAME", help="The identity to test as.")
    group.addoption(
        "--turnproof-concurrency", metavar="N", type=int, help="How many conversations speak at once."
    )
    group.addoption(
        "--turnproof-output",
        metavar="FILE",
        action="append",
        default=[],
        help="Write the run of the `talk` conversations: .csv, .xlsx, .json, .xml, .md or .html.",
    )
    group.addoption(
        "--turnproof-baseline",
        metavar="RUN",
        help="Compare the `talk` conversations with a run: its id, its JSON file, or last.",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(_Conversations(config), "turnproof-conversations")


class _Conversations:
    """Gathers what the tests said through `talk`, and has it stored when the session ends.

    A test's conversations travel on its last report, so those of all xdist workers make one run.
    """

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._by_test: dict[str, list[str]] = {}
        self._lines: list[str] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if talk := item.stash.get(_TALK, None):
            talk.note(call, report)
            if call.when == "teardown":
                vars(report)["turnproof_dialogues"] = talk.as_json()
                del item.stash[_TALK]
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if dialogues := getattr(report, "turnproof_dialogues", None):
            self._by_test[report.nodeid] = dialogues

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._by_test and not hasattr(self._config, "workerinput"):
            from turnproof.pytest_plugin.talking import store_session

            self._lines = store_session(session, self._by_test)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._lines:
            terminalreporter.section("turnproof")
        for line in self._lines:
            terminalreporter.line(line)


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
    from turnproof.pytest_plugin.talking import DialogueLog

    option, folder = request.config.getoption, settings_folder(request.path)
    request.node.stash[_TALK] = record = DialogueLog(request.node.nodeid)
    with ExitStack() as stack:

        def start(agent: AgentChoice = None, *, profile: str | None = None) -> Dialogue:
            __tracebackhide__ = True
            agent, profile = agent or option("turnproof_agent"), profile or option("turnproof_profile")
            try:
                dialogue = Dialogue(agent, profile=profile, folder=folder, store=False)
            except TurnproofError as error:
                raise error.with_traceback(None) from None  # the frames would bury what it says
            record.dialogues.append(dialogue)
            return stack.enter_context(dialogue)

        yield start
