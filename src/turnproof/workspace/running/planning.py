"""Working out a run before anything is stored or sent.

A plan is the test set with the options applied, frozen as a snapshot, and the run that will be stored for it.
Every front end makes one here, and gives it to `carry_out` or `launch` in `driver.py`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path
from secrets import token_hex

from turnproof.checks.coverage import unread_notices
from turnproof.checks.registry import canonical_check, effective_case
from turnproof.formats.imported import Imported, ReadOptions
from turnproof.formats.reading import read_path
from turnproof.formats.yaml_json import Document
from turnproof.model.advice import advise, joined
from turnproof.model.base import MAX_CASES, now
from turnproof.model.errors import BadInput, TurnproofError
from turnproof.model.gate_settings import GateSettings
from turnproof.model.run import Chosen, Result, Run, RunSettings
from turnproof.model.stored import StoredSet
from turnproof.model.testset import Case, CheckSpec, Rubric, TestSet
from turnproof.model.text import shorten
from turnproof.net.secrets import Secrets
from turnproof.store.snapshots import Snapshot, blocks_of
from turnproof.workspace.access import Action
from turnproof.workspace.connections import NamedAgent, choose_agent, entries, named_agent
from turnproof.workspace.fields import refuse_fields
from turnproof.workspace.names import is_retired
from turnproof.workspace.running.choosing import chosen_cases, ids_of_named
from turnproof.workspace.running.expansion import template_warnings, with_variants, write_lacking_paraphrases
from turnproof.workspace.running.run_facts import freeze_gate, git_state, refuse_unknown_tags
from turnproof.workspace.sets import find_set, read_set
from turnproof.workspace.workspace import Workspace

_MOST_RESULTS = 10 * MAX_CASES
_GRADING_AT_ONCE = 32
_LONGEST_NAME = 200
_MOST_LABELS = 20
MAX_CONCURRENCY = 1000


@dataclass(frozen=True, slots=True)
class RunOptions:
    """What a user may choose for one run. Every front end leaves their validation to this class."""

    agent: str | NamedAgent | None = None
    """A name; or, from Python, an agent that is in no settings."""
    checks: Sequence[CheckSpec] = ()
    """These replace every check of the set, its cases and their turns."""
    tags: Sequence[str] = ()
    """Only the cases with one of these tags are run."""
    concurrency: int | None = None
    repeat: int = 1
    profile: str | None = None
    name: str | None = None
    case_ids: Sequence[str] = ()
    """Only these cases are run."""
    cases: Sequence[str] = ()
    """Likewise, each by its name, its id, or a part of its name that no other has."""
    exclude_tags: Sequence[str] = ()
    """The cases with one of these tags are left out."""
    gate: GateSettings | None = None
    """What it states takes the place of the set's and the workspace's settings."""
    labels: Sequence[str] = ()
    """Words to find the run by, such as a build number."""

    def __post_init__(self) -> None:
        problems: list[tuple[tuple[str], str]] = []
        if not _is_whole_number(self.repeat, _MOST_RESULTS):
            message = f"The number of repeats must be a whole number from 1 to {_MOST_RESULTS:,}"
            problems.append((("repeat",), f"{message}, not {shorten(repr(self.repeat), 20)}."))
        if self.concurrency is not None and not _is_whole_number(self.concurrency, MAX_CONCURRENCY):
            message = f"The concurrency must be from 1 to {MAX_CONCURRENCY:,}"
            problems.append((("concurrency",), f"{message}, not {shorten(repr(self.concurrency), 20)}."))
        if not isinstance(self.name, str | None):
            problems.append((("name",), "A run's name must be text."))
        if len(self.labels) > _MOST_LABELS or not all(map(_is_label, self.labels)):
            message = (
                f"A run takes up to {_MOST_LABELS} labels, each a line of 1 to {_LONGEST_NAME} characters."
            )
            problems.append((("labels",), message))
        refuse_fields(problems)

    @property
    def run_name(self) -> str | None:
        """The name as it is stored. A long one, such as a commit message, is no reason to refuse a run."""
        return shorten(self.name or "", _LONGEST_NAME) or None

    def notices(self) -> list[str]:
        """What the user should know of how the options were taken."""
        if len(" ".join((self.name or "").split())) > _LONGEST_NAME:
            return [f"The run's name was shortened to {_LONGEST_NAME} characters."]
        return []


def _is_label(value: object) -> bool:
    return isinstance(value, str) and value.isprintable() and 0 < len(value.strip()) <= _LONGEST_NAME


def _is_whole_number(value: object, most: int) -> bool:
    return isinstance(value, Integral) and 1 <= int(value) <= most


@dataclass(slots=True)
class Plan:
    """A run that is ready to be carried out, or launched."""

    run: Run
    test_set: TestSet
    agent: NamedAgent | None
    """None where recorded replies are graded."""
    snapshot: Snapshot | None
    """None where the run is stored already, and is to be resumed."""
    given: Iterable[Result] = ()
    """Results that it starts with: those carried over, or those to grade."""
    notices: list[str] = field(default_factory=list)


def parse_checks(texts: Iterable[str]) -> list[CheckSpec]:
    """Checks written as YAML, such as `contains: 25`."""
    checks = []
    for text in texts:
        document = Document(f"--check {text!r}", text)
        try:
            checks.append(canonical_check(document.data))
        except ValueError as error:
            document.report_error((), error)
            raise BadInput([replace(problem, line=None) for problem in document.problems]) from None
    return checks


def plan_run(
    workspace: Workspace,
    source: str | Path | TestSet,
    options: RunOptions,
    reading: ReadOptions | None = None,
) -> Plan:
    """A run of a file, of a stored set by name or id, or of a set that was built in Python."""
    if isinstance(source, TestSet):
        return new_plan(workspace, source, None, agent_for(workspace, options.agent), options)
    if isinstance(source, Path) or (workspace.actor.local and Path(source).exists()):
        return _plan_file(workspace, Path(source), options, reading)
    stored = find_set(workspace, source, options.agent if isinstance(options.agent, str) else None)
    return plan_stored(workspace, stored, options)


def plan_stored(workspace: Workspace, stored: StoredSet, options: RunOptions) -> Plan:
    """A run of one version of a stored set, by default on the agent that it belongs to."""
    if stored.agent and is_retired(stored.agent) and not options.agent:
        # The only agent that is left may be quite another, and acts on what it is sent.
        advice = advise("Choose the agent to ask.", command="--agent")
        raise TurnproofError(joined("The agent of this test set was deleted.", advice))
    own = stored.agent if stored.agent in entries(workspace, "agents") else None
    return new_plan(
        workspace, read_set(workspace, stored), stored, agent_for(workspace, options.agent or own), options
    )


def _plan_file(workspace: Workspace, path: Path, options: RunOptions, reading: ReadOptions | None) -> Plan:
    workspace.access.require_local("run a file")
    if is_folder(path):
        agent = agent_for(workspace, options.agent)
        test_set, notices = read_folder(workspace, path, options, reading)
        plan = new_plan(workspace, test_set, None, agent, options)
        plan.notices[:0] = notices
        return plan
    imported = read_path(path, reading)
    test_set = one_set(imported, path.stem)
    agent = agent_for(workspace, options.agent)
    written = write_lacking_paraphrases(workspace, test_set, options.tags, options.case_ids, path)
    snapshot = Snapshot.of(test_set)
    whole = path.resolve()
    known_as = (
        whole.relative_to(workspace.folder) if whole.is_relative_to(workspace.folder) else whole
    ).as_posix()
    known_as += f"#{reading.sheet}" if reading and reading.sheet else ""
    stored = workspace.store.sets.save_file(known_as, snapshot, agent=agent.name, author=workspace.actor)
    plan = new_plan(workspace, test_set, stored, agent, options, snapshot)
    plan.notices[:0] = [*map(str, imported.notes), *written]
    if stored.number != stored.current:
        plan.notices.append(
            f'"{stored.name}" was edited in the browser since {path} was last read. '
            f"This run uses the file; the edit (version {stored.current}) stays current."
        )
    return plan


def is_folder(path: Path) -> bool:
    """Whether it is a folder of sets. An unpacked solution or a Botium project is read as one file."""
    return path.is_dir() and not ((path / "botcomponents").is_dir() or next(path.rglob("*.convo.txt"), None))


def read_folder(
    workspace: Workspace,
    folder: Path,
    options: RunOptions,
    reading: ReadOptions | None,
    *,
    is_dry: bool = False,
) -> tuple[TestSet, list[str]]:
    """The sets of a folder as one, and the notices about them. For a dry run, no paraphrase is written."""
    from turnproof.workspace.running.folders import combined, read_sets

    notices: list[str] = []

    def read(path: Path) -> TestSet:
        imported = read_path(path, reading)
        test_set = one_set(imported, path.stem)
        notices.extend([*map(str, imported.notes), *template_warnings(test_set)])
        if not is_dry:
            notices.extend(write_lacking_paraphrases(workspace, test_set, options.tags, (), path))
        return test_set

    sets, others = read_sets(folder, read)
    if others:
        notices.append(f"Not test sets, and so left out: {shorten(', '.join(map(str, others)), 500)}.")
    gated_tags = set(workspace.config.gate().overridden_by(options.gate).tags)
    return combined(folder.resolve().name or "Sets", sets, gated_tags, options.profile), notices


def one_set(imported: Imported, name: str) -> TestSet:
    """All the cases of a file, as one set."""
    sets = imported.every_set()
    return sets[0] if len(sets) == 1 else merged(sets, name)


def merged(sets: Sequence[TestSet], name: str) -> TestSet:
    """The sets of one file as one, each case tagged with its own set's name."""
    if len({test_set.profile for test_set in sets}) > 1:
        raise TurnproofError(
            f"The sets in {name} use different profiles. Import the file, and run them one by one."
        )
    cases = [
        effective_case(case, test_set).model_copy(update={"tags": [*case.tags, test_set.name]})
        for test_set in sets
        for case in test_set.cases
    ]
    if any(test_set.gate != sets[0].gate for test_set in sets):
        raise TurnproofError(
            f"The sets in {name} have different gates. Import the file, and run them one by one."
        )
    if len(cases) > MAX_CASES:
        raise TurnproofError(f"The sets in {name} hold more than {MAX_CASES:,} cases. Run them one by one.")
    rubrics = {key: rubric for test_set in sets for key, rubric in test_set.rubrics.items()}
    return TestSet(name=name, profile=sets[0].profile, gate=sets[0].gate, rubrics=rubrics, cases=cases)


def agent_for(workspace: Workspace, agent: str | NamedAgent | None) -> NamedAgent:
    """The agent that is meant, if the actor may run it."""
    if isinstance(agent, NamedAgent):
        return agent
    name = choose_agent(workspace, agent)
    workspace.access.require(Action.RUN, name)
    return named_agent(workspace, name)


def _has_checks(case: Case) -> bool:
    return bool(case.checks) or any(turn.checks for turn in case.turns)


def _without_checks(case: Case) -> Case:
    turns = [turn.model_copy(update={"checks": []}) for turn in case.turns]
    return case.model_copy(update={"turns": turns, "checks": []})


def shared_rubrics(workspace: Workspace) -> dict[str, Rubric]:
    """The rubrics that every set may use."""
    return {name: entry.read(Rubric, Secrets()) for name, entry in entries(workspace, "rubrics").items()}


def _as_run(workspace: Workspace, test_set: TestSet, options: RunOptions) -> TestSet:
    """The set with the options and the workspace's rubrics applied; itself, if they change nothing."""
    changes: dict[str, object] = {}
    cases = chosen_cases(test_set, options.tags, options.exclude_tags, options.case_ids)
    if cases is not test_set.cases:
        changes["cases"] = cases
        if test_set.gate:
            changes["gate"] = test_set.gate.for_tags({tag for case in cases for tag in case.tags})
    if options.checks:
        changes["checks"] = list(options.checks)
        if any(map(_has_checks, cases)):
            changes["cases"] = [_without_checks(case) if _has_checks(case) else case for case in cases]
    if shared := shared_rubrics(workspace):
        changes["rubrics"] = shared | test_set.rubrics
    return test_set.model_copy(update=changes) if changes else test_set


def new_plan(
    workspace: Workspace,
    test_set: TestSet,
    stored: StoredSet | None,
    agent: NamedAgent | None,
    options: RunOptions,
    snapshot: Snapshot | None = None,
) -> Plan:
    """A new run of a set. The blocks of its snapshot are used again if the options leave its cases alone."""
    written, notices = test_set if snapshot else test_set.identify(), []
    if agent:  # recorded replies belong to their cases as those stand
        notices = write_lacking_paraphrases(workspace, written, options.tags, options.case_ids)
        if notices and stored:
            from turnproof.workspace.running.paraphrases import save_paraphrases

            stored = save_paraphrases(workspace, stored, written)
        notices += template_warnings(written)
        test_set = with_variants(written)
    refuse_unknown_tags(test_set, test_set.gate)
    refuse_unknown_tags(test_set, options.gate)
    if options.cases:
        options = replace(options, case_ids=[*options.case_ids, *ids_of_named(test_set, options.cases)])
    as_run = _as_run(workspace, test_set, options)
    if not as_run.cases:
        raise TurnproofError(f'The test set "{as_run.name}" has no cases. Add a question.')
    if not 0 < len(as_run.cases) * options.repeat <= _MOST_RESULTS:
        raise TurnproofError(f"A run holds 1 to {_MOST_RESULTS:,} results. Change the number of repeats.")
    blocks = snapshot.blocks if snapshot and as_run.cases is written.cases else blocks_of(as_run.cases)
    snapshot = Snapshot.of_blocks(as_run, blocks)
    judge = entries(workspace, "judge").get("judge")
    profiles = {case.profile for case in as_run.cases if not case.skip}
    settings = RunSettings(
        agent=agent.public if agent else {},
        judge=judge.public if judge else None,
        profile=(options.profile or as_run.profile) if agent else None,
        case_profiles=sorted(filter(None, profiles)),
        every_case_has_profile=all(profiles),
        concurrency=options.concurrency or (agent.agent.concurrency if agent else _GRADING_AT_ONCE),
        repeat=options.repeat,
        chosen=Chosen(
            tags=list(options.tags),
            exclude_tags=list(options.exclude_tags),
            case_ids=list(options.case_ids) if len(as_run.cases) < len(test_set.cases) else [],
            replaces_checks=bool(options.checks),
            concurrency=options.concurrency,
        ),
        has_variants=any(case.variant for case in as_run.cases),
        varied=bool(options.checks) or len(as_run.cases) < len(test_set.cases),
        labels=list(options.labels),
    )
    notices += freeze_gate(workspace, as_run, options.gate, settings)
    if agent and workspace.actor.local:
        settings.commit, settings.branch = git_state(workspace.folder)
    set_name = stored.name if stored and stored.path is None else as_run.name
    run = Run(
        id=token_hex(5),
        name=options.run_name or set_name,
        agent=agent.name if agent else None,
        set_id=stored.id if stored else None,
        set_name=set_name,
        set_version=stored.number if stored else None,
        snapshot=snapshot.id,
        planned=len(as_run.cases) * options.repeat,
        settings=settings,
        started_by=workspace.actor.id,
        started_at=now(),
    )
    if as_run.draft:
        notices.append(f'"{set_name}" is a generated draft that nobody has reviewed yet.')
    return Plan(run, as_run, agent, snapshot, notices=notices + options.notices() + unread_notices(as_run))
