"""Running test sets from Python."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypedDict, Unpack

from pydantic import ValidationError
from pydantic_core import to_json

from turnproof.agents.base import Agent
from turnproof.formats.reading import read_path
from turnproof.formats.sets.reading import read_set
from turnproof.formats.yaml_json import Document
from turnproof.library.blocking import LoopThread
from turnproof.library.results import Place, Results, workspace_at
from turnproof.model.attachments import WITH_CONTENT
from turnproof.model.errors import BadInput, Problem, TurnproofError
from turnproof.model.gate_settings import GateSettings
from turnproof.model.run import RunStatus
from turnproof.model.testset import Case, CheckSpec, TestSet
from turnproof.net.secrets import Secrets, public_settings
from turnproof.workspace.config import Entry, load_plugins
from turnproof.workspace.connections import NamedAgent
from turnproof.workspace.results.comparing import baseline_of
from turnproof.workspace.running.driver import Observer, carry_out
from turnproof.workspace.running.planning import RunOptions, one_set, parse_checks, plan_run

SetData = TestSet | Mapping[str, Any] | Sequence[Case | Mapping[str, Any] | str]
AgentChoice = str | Agent | Callable[..., Any] | None


class Options(TypedDict, total=False):
    """What `run` takes besides the set and the agent. They are the options of `turnproof run`."""

    checks: CheckSpec | Sequence[CheckSpec]
    tags: str | Sequence[str]
    exclude_tags: str | Sequence[str]
    cases: str | Sequence[str]
    case_ids: str | Sequence[str]
    labels: str | Sequence[str]
    gate: Mapping[str, Any] | None
    confirm_against: Results | Place | None
    concurrency: int | None
    repeat: int
    profile: str | None
    name: str | None
    evidence: Mapping[str, Any] | None


class Warner(Observer):
    """Gives a run's notices as warnings."""

    def notice(self, text: str) -> None:
        warnings.warn(text, stacklevel=1)


def load(source: Place | SetData) -> TestSet:
    """Reads a test set, without storing or running it.

    Args:
        source: The path of any file that Turnproof reads, data in the shape of its YAML, or a list of cases.

    Raises:
        TurnproofError: The source is not a valid test set. The message lists the problems.

    Example:
        >>> test_set = turnproof.load([{"ask": "How much leave do I get?", "expected": "25 days."}])
        >>> test_set.cases[0].turns[0].expected
        '25 days.'
    """
    load_plugins()
    return read(source)


def read(source: Place | SetData) -> TestSet:
    """The same as `load`, once the plugins are loaded."""
    if isinstance(source, str | PathLike):
        return one_set(read_path(Path(source)), Path(source).stem).identify()
    text = _as_json(source)
    try:
        return read_set(Document("Test set", text, is_json=True), Path()).identify()
    except BadInput as error:
        raise BadInput([Problem(problem.file, None, problem.message) for problem in error.problems]) from None


def _as_json(data: object) -> str:
    # A data frame's empty cell is NaN, which must not become the text "nan".
    return to_json(
        data, exclude_none=True, inf_nan_mode="null", bytes_mode="base64", context=WITH_CONTENT
    ).decode()


def checks_from(specs: Sequence[CheckSpec]) -> list[CheckSpec]:
    """Checks as they are stored. A bad one raises `TurnproofError`."""
    __tracebackhide__ = True
    try:
        return parse_checks(map(_as_json, specs))
    except BadInput as error:
        raise TurnproofError("\n".join(problem.message for problem in error.problems)) from None


def _run_options(agent: AgentChoice, options: dict[str, Any]) -> RunOptions:
    for name in ("checks", "tags", "exclude_tags", "cases", "case_ids", "labels"):
        if isinstance(options.get(name), str | Mapping):  # one value where a list is due, as in a file
            options[name] = [options[name]]
    if options.get("gate") is not None:
        options["gate"] = Entry(options["gate"], Document("gate", ""), ()).read(GateSettings, Secrets())
    options["checks"] = checks_from(options.get("checks", ()))
    chosen = named(agent, options.pop("evidence", None))
    return RunOptions(chosen, **options)


def named(agent: AgentChoice, evidence: Mapping[str, Any] | None = None) -> str | NamedAgent | None:
    """Turns a function or an `Agent` into the named agent that the workspace takes. A name stays as it is."""
    chosen = _named(agent)
    if not evidence:
        return chosen
    if not isinstance(chosen, NamedAgent) or set(evidence) != {"otlp"}:
        raise TurnproofError(
            "`evidence` takes only `otlp`, for a function or an Agent. Set anything else in turnproof.yaml."
        )
    from turnproof.evidence.sources import Otlp

    try:
        return replace(chosen, otlp=Otlp.model_validate(evidence["otlp"]))
    except ValidationError as error:
        problems = (" ".join((*map(str, each["loc"]), each["msg"])) for each in error.errors())
        raise TurnproofError(f"evidence.otlp: {'; '.join(problems)}.") from None


def _named(agent: AgentChoice) -> str | NamedAgent | None:
    if agent is None or isinstance(agent, str):
        return agent
    if not isinstance(agent, Agent):
        from turnproof.agents.python import PythonAgent

        name = getattr(agent, "__name__", type(agent).__name__)
        return NamedAgent(name, PythonAgent(function=agent), {"kind": "python", "function": name}, Secrets())
    secrets, settings = (
        Secrets(),
        agent.model_dump(mode="json", exclude_defaults=True, fallback=lambda _: "…"),
    )
    secrets.add_settings(settings)
    return NamedAgent(type(agent).__name__, agent, public_settings(settings), secrets)


async def run_async(
    test_set: Place | SetData,
    agent: AgentChoice = None,
    *,
    folder: Place | None = None,
    **options: Unpack[Options],
) -> Results:
    """The same as `run`, with the same arguments, for async code.

    Cancelling it stops the run and keeps the results so far.

    Example:
        >>> import asyncio
        >>> cases = [{"ask": "Hello", "checks": ["not_empty"]}]
        >>> asyncio.run(turnproof.run_async(cases, lambda ask: "Hi")).summary.passed
        1
    """
    source: str | Path | TestSet
    with workspace_at(folder) as workspace:
        if isinstance(test_set, str | PathLike):
            source = test_set if isinstance(test_set, str) else Path(test_set)
        else:
            source = read(test_set)
        against = options.pop("confirm_against", None)
        plan = plan_run(workspace, source, _run_options(agent, dict(options)))
        if against is None:
            done = await carry_out(workspace, plan, Warner())
        else:
            from turnproof.workspace.running.confirming import carry_out_and_confirm

            baseline = baseline_of(workspace, against.id if isinstance(against, Results) else fspath(against))
            done = await carry_out_and_confirm(workspace, plan, baseline.read_now(), Warner())
        if done.status == RunStatus.ABORTED:
            raise TurnproofError(f"{done.message} (run {done.id})")
        return Results.of(workspace, done)


def run(
    test_set: Place | SetData,
    agent: AgentChoice = None,
    *,
    folder: Place | None = None,
    **options: Unpack[Options],
) -> Results:
    """Runs a test set against an agent, stores the run, and returns its results. It works in a notebook too.

    Args:
        test_set: A file, a stored set's name, a `TestSet`, or data in the shape of its YAML.
        agent: A configured agent's name, a function or an `Agent`. Leave it out if only one is configured.
        folder: Where to look for turnproof.yaml. By default, the current folder.
        **options: The options of `turnproof run`, which `Options` lists. A function or an `Agent` that
            exports spans also takes `evidence={"otlp": {"port": 4318}}`.

    Raises:
        TurnproofError: The run could not start or go on. A case that fails does not raise.

    Example:
        >>> cases = [{"ask": "How much leave do I get?", "checks": [{"contains": "25 days"}]}]
        >>> turnproof.run(cases, lambda ask: "You get 25 days.", repeat=2).summary.passed
        2
    """
    with LoopThread() as thread:
        return thread.call(run_async(test_set, agent, folder=folder, **options))
