"""Starting and following Copilot Studio's own evaluations, and storing their verdicts as runs.

Studio holds an evaluation while it is under way, so nothing is stored here until it has ended, and whoever
stopped following it can pick it up again by its id. The run's id is made from that id, so its verdicts are
stored once however often they are fetched.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from hashlib import blake2b

from turnproof.agents.copilot_studio.maker_api import MakerApi, StudioRun, StudioSet
from turnproof.agents.copilot_studio.settings import CopilotStudioSettings
from turnproof.evidence.shapes import at, objects, text
from turnproof.formats.studio.evaluations import read_evaluation
from turnproof.identity.tokens import claims_of
from turnproof.model.advice import advise, joined
from turnproof.model.base import MAX_CASES
from turnproof.model.conversation import CallError, Cause
from turnproof.model.errors import Conflict, NotFound, TurnproofError, suggest
from turnproof.model.run import Run
from turnproof.model.testset import TestSet
from turnproof.model.text import quote, shorten
from turnproof.workspace.connections import NamedAgent, agent_tokens, named_profile
from turnproof.workspace.results.gating import update_gate
from turnproof.workspace.results.runs import find_run
from turnproof.workspace.running.driver import keep
from turnproof.workspace.running.planning import RunOptions, agent_for, new_plan
from turnproof.workspace.team.hosts import http_for
from turnproof.workspace.workspace import Workspace

NO_REPLIES = "Copilot Studio gives its verdicts alone. The questions and replies can be read only in Studio."
LIMITS = "Studio runs one evaluation of an agent at a time, and 20 a day."

_NEEDS_A_PERSON = joined(
    "Copilot Studio needs a person's token for this, and takes no application's.",
    advise("Use a profile of kind user.", page="profiles"),
)
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 20
_LONGEST_WAIT_SECONDS = 3 * 3600
_MOST_FAILED_LOOKS = 8
_VERSIONS = ("draft", "published")


@dataclass(frozen=True, slots=True)
class Studio:
    """An agent's evaluations, as one person sees them."""

    workspace: Workspace
    agent: NamedAgent
    profile: str | None
    api: MakerApi

    async def start(self, wanted: str, *, published: bool = False, name: str | None = None) -> StudioRun:
        """Starts an evaluation of the set with this name or id."""
        chosen = _choose_set(await self.api.sets(), wanted)
        # Studio does not say afterwards which version it evaluated, so the evaluation's name records that.
        label = f"{shorten(name or chosen.name, 80)} ({_VERSIONS[published]})"
        return await self.api.start(chosen.id, label, published=published)

    async def follow(self, run_id: str, on_progress: Callable[[StudioRun], None]) -> StudioRun:
        """Waits for an evaluation to end. It outlasts a few failed calls in a row."""
        deadline, pause, failures = time.monotonic() + _LONGEST_WAIT_SECONDS, _FIRST_PAUSE_SECONDS, 0
        while time.monotonic() < deadline:
            try:
                evaluation, failures = await self.api.run(run_id), 0
            except CallError as error:
                failures += 1
                if failures == _MOST_FAILED_LOOKS or error.fault.cause in (Cause.FATAL, Cause.UNAUTHORIZED):
                    raise
                pause = max(pause, error.retry_after or 0)
            else:
                on_progress(evaluation)
                if evaluation.ended:
                    return evaluation
            await asyncio.sleep(min(pause, _LONGEST_PAUSE_SECONDS))
            pause *= 2
        raise TurnproofError("Copilot Studio has not ended the evaluation in three hours.")

    def stored_run(self, evaluation: StudioRun) -> Run | None:
        """The run that holds an evaluation's verdicts, if they have been stored. It blocks."""
        run_id = self._id_of(evaluation)
        return find_run(self.workspace, run_id) if self.workspace.store.runs.get(run_id) else None

    async def store(self, evaluation: StudioRun) -> Run:
        """Stores the verdicts of an evaluation that has completed."""
        if stored := await asyncio.to_thread(self.stored_run, evaluation):
            return stored
        if problem := why_no_verdicts(evaluation):
            raise Conflict(problem)
        names = {each.id: each.name for each in await self.api.sets()}
        return await asyncio.to_thread(self._keep, evaluation, names.get(evaluation.set_id, "A deleted set"))

    def _id_of(self, evaluation: StudioRun) -> str:
        return blake2b(f"{self.agent.name}\n{evaluation.id}".encode(), digest_size=5).hexdigest()

    def _keep(self, evaluation: StudioRun, set_name: str) -> Run:
        scrub = self.agent.secrets.scrub
        results = read_evaluation(evaluation.results, min(evaluation.cases, MAX_CASES))
        for result in results:
            for grade in result.grades:
                grade.reason = scrub(grade.reason)
        # Runs are compared by default with those of the same set's name, so each version has its own.
        versions = [each for each in _VERSIONS if evaluation.name.endswith(f" ({each})")]
        name = f"{shorten(set_name, 150)} ({', '.join(['Studio', *versions])})"
        test_set = TestSet(name=name, cases=[result.case for result in results])
        plan = new_plan(self.workspace, test_set, None, None, RunOptions(name=evaluation.name))
        run, plan.given = plan.run, results
        run.id, run.agent = self._id_of(evaluation), self.agent.name
        run.started_at = evaluation.started_at or run.started_at
        run.settings.agent, run.settings.profile, run.settings.judge = self.agent.public, self.profile, None
        run.settings.studio_run = evaluation.id
        keep(self.workspace, plan)
        update_gate(self.workspace, run.id)
        return find_run(self.workspace, run.id)


def why_no_verdicts(evaluation: StudioRun) -> str | None:
    """Why an evaluation cannot be stored as a run, if it cannot."""
    if not evaluation.ended:
        return "Copilot Studio is still evaluating. Wait for it to end."
    if evaluation.state != "Completed":
        metrics = [metric for case in evaluation.results for metric in objects(case.get("metricsResults"))]
        reasons = sorted({text(at(metric, "result", "errorReason")) for metric in metrics} - {""})
        why = f" ({shorten(', '.join(reasons))})" if reasons else ""
        return f"The evaluation ended as {evaluation.state}{why}, so it gives no run. Open it in Studio."
    if not evaluation.results:
        return "The evaluation completed, but Copilot Studio gave no results. Open it in Studio."
    return None


def _choose_set(sets: list[StudioSet], wanted: str) -> StudioSet:
    found = [each for each in sets if wanted in (each.id, each.name)]
    found = found or [
        each for each in sets if wanted.casefold() in (each.id.casefold(), each.name.casefold())
    ]
    if not found:
        advice = suggest(wanted, [each.name for each in sets]) if sets else "Make one on its Evaluation page."
        raise NotFound(f"Copilot Studio has no test set {quote(wanted, 80)} for this agent. {advice}")
    if len(found) > 1:
        ids = ", ".join(each.id for each in found)
        raise TurnproofError(f"Several of Studio's sets are named {quote(wanted, 80)}. Give an id: {ids}.")
    return found[0]


def _is_an_applications(token: str) -> bool:
    claims = claims_of(token)
    return claims.get("idtyp") == "app" or ("roles" in claims and "scp" not in claims)


@asynccontextmanager
async def open_studio(workspace: Workspace, agent: str | None, profile: str | None) -> AsyncIterator[Studio]:
    """Signs in for an agent's evaluations: as the profile, or else with the agent's own sign-in or token."""
    named = await asyncio.to_thread(agent_for, workspace, agent)
    settings = named.agent
    if not isinstance(settings, CopilotStudioSettings):
        raise TurnproofError(
            f"Studio's evaluations need an agent of kind copilot-studio. {named.name} is not."
        )
    if profile:
        chosen = await asyncio.to_thread(named_profile, workspace, profile, named.secrets)
        if chosen.kind == "application":
            raise TurnproofError(_NEEDS_A_PERSON)
    source = await agent_tokens(workspace, named, profile)
    if not (source or settings.token):
        advice = advise("Give it `tenant_id` and `client_id`, or choose a profile.", page="agent")
        raise TurnproofError(joined(f"Nobody can sign in to {named.name}.", advice))
    named.secrets.add(settings.token or "")

    async def tokens(scope: str) -> str:
        token = await source(scope) if source else settings.token or ""
        if _is_an_applications(token):
            raise CallError(Cause.FATAL, _NEEDS_A_PERSON)
        return token

    async with await http_for(workspace, named.name) as http:
        try:
            yield Studio(workspace, named, profile, MakerApi(settings, http, tokens))
        except CallError as error:  # an error page may repeat the token
            message = named.secrets.scrub(joined(error))
            raise CallError(error.fault.cause, message, code=error.fault.code) from None
