"""The Power Platform API as a maker uses it: Copilot Studio's evaluations, and the environment's connections.

An evaluation is Studio's own run of a test set that is stored in Studio. It is the only supported way to
reach an agent's draft. The API gives verdicts, and neither the questions nor the replies.
"""

from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Any
from urllib.parse import quote

from pydantic import AwareDatetime, Field, TypeAdapter, ValidationError
from yarl import URL

from turnproof.agents.botframework.calls import bearer, call_seconds, restated, was_refused
from turnproof.agents.copilot_studio.settings import CopilotStudioSettings
from turnproof.evidence.shapes import at, mapping, number, objects, text
from turnproof.model.advice import advise, joined
from turnproof.model.base import Model
from turnproof.model.conversation import CallError, Cause
from turnproof.net.http import Http

_VERSION = "api-version=2024-10-01"
_MOST_PAGES = 50
_FINAL_STATES = ("Completed", "Failed", "Cancelled", "Abandoned", "Deleted")
_ADVICE = {
    "401": advise("It needs a person's token for the Power Platform API. Sign in again.", page="profiles"),
    "403": "The person must be a maker of the agent, and the app registration needs the delegated "
    "permission CopilotStudio.MakerOperations.ReadWrite.",
    "404": advise("Check `agent_id` and the environment.", page="agent"),
}
_REFUSED_STARTS = {
    "409": "Copilot Studio runs one evaluation of an agent at a time, and one is under way. Wait for it.",
    "429": "Copilot Studio allows 20 evaluations of an agent in 24 hours, and refused one more. Try later.",
}


class StudioSet(Model):
    """A test set that is stored in Copilot Studio."""

    id: str
    name: str
    cases: int
    active: bool


class StudioRun(Model):
    """An evaluation in Copilot Studio."""

    id: str
    name: str
    set_id: str
    state: str = Field(description="As Studio names it, such as Queued, InProgress, Completed or Failed.")
    ended: bool
    cases: int
    processed: int
    started_at: datetime | None
    results: list[dict[str, Any]] = Field([], exclude=True)

    @classmethod
    def read(cls, sent: dict[str, Any]) -> StudioRun:
        """From the answer to starting it, which calls its id `runId`, or to asking after it."""
        if not (run_id := text(sent.get("id")) or text(sent.get("runId"))):
            raise CallError(Cause.MALFORMED, "Copilot Studio described an evaluation without its id.")
        state, results = text(sent.get("state")) or "Unknown", objects(sent.get("testCasesResults"))
        finished = sum(each.get("state") != "Running" for each in results)
        return cls(
            id=run_id,
            name=text(sent.get("name")),
            set_id=text(sent.get("testSetId")),
            state=state,
            ended=state in _FINAL_STATES,
            cases=int(number(sent.get("totalTestCases")) or 0),
            processed=int(number(sent.get("testCasesProcessed")) or finished),
            started_at=_moment(sent.get("startTime")),
            results=results,
        )


class PlatformConnection(Model):
    """Someone's connection to a connector, such as SharePoint."""

    id: str
    connector: str
    status: str
    """`Connected`, or else what the platform calls its trouble. Empty if it does not say."""


def _moment(sent: Any) -> datetime | None:
    try:
        return TypeAdapter(AwareDatetime).validate_python(sent)
    except ValidationError:
        return None


def _segment(value: str) -> str:
    if not value.strip("."):
        raise CallError(Cause.FATAL, f'"{value}" is not an id of Copilot Studio.')
    return quote(value, safe="")


class MakerApi:
    """The calls for one agent, as one person."""

    def __init__(
        self, agent: CopilotStudioSettings, http: Http, tokens: Callable[[str], Awaitable[str]]
    ) -> None:
        self.agent, self._http, self._tokens = agent, http, tokens

    async def sets(self) -> list[StudioSet]:
        """The agent's test sets."""
        return [
            StudioSet(
                id=text(each.get("id")),
                name=text(each.get("displayName")) or text(each.get("id")),
                cases=int(number(each.get("totalTestCases")) or 0),
                active=each.get("state") != "Inactive",
            )
            for each in await self._list(self._evaluations("testsets"), _ADVICE)
        ]

    async def runs(self) -> list[StudioRun]:
        """The agent's evaluations, newest first."""
        found = map(StudioRun.read, await self._list(self._evaluations("testruns"), _ADVICE))
        return sorted(found, key=lambda run: -run.started_at.timestamp() if run.started_at else 0)

    async def run(self, run_id: str) -> StudioRun:
        """One evaluation, with the results that it has so far."""
        advice = _ADVICE | {"404": "Copilot Studio knows no such evaluation of this agent."}
        return StudioRun.read(await self._get(self._evaluations(f"testruns/{_segment(run_id)}"), advice))

    async def start(self, set_id: str, name: str, *, published: bool) -> StudioRun:
        """Starts an evaluation. It is never sent twice, since each spends credits and one of the day's 20."""
        body: dict[str, Any] = {"runOnPublishedBot": published, "evaluationRunName": name}
        if self.agent.connection_id:
            body["mcsConnectionId"] = self.agent.connection_id
        url = self._evaluations(f"testsets/{_segment(set_id)}/run")
        try:
            return StudioRun.read(await self._call("POST", url, body))
        except CallError as error:
            code = error.fault.code or ""
            if code in _REFUSED_STARTS:
                raise CallError(error.fault.cause, _REFUSED_STARTS[code], code=code) from None
            if was_refused(error) or error.fault.cause == Cause.FATAL:
                raise restated(error, _ADVICE.get(code, "")) from None
            doubt = advise(
                "It may have started, so look at Studio's evaluations.", command="turnproof studio runs"
            )
            raise restated(error, doubt) from None

    async def connections(self) -> list[PlatformConnection]:
        """The connections in the agent's environment that the person can see."""
        url = f"{self.agent.api_host}/connectivity/environments/{self.agent.environment}/connections"
        found = []
        for each in await self._list(f"{url}?{_VERSION}", {}):
            statuses = [text(one.get("status")) for one in objects(at(each, "properties", "statuses"))]
            troubles = [status for status in statuses if status != "Connected"]
            found.append(
                PlatformConnection(
                    id=text(each.get("name")),
                    connector=text(at(each, "properties", "apiId"))
                    .rpartition("/")[2]
                    .removeprefix("shared_"),
                    status=next(iter(troubles or statuses), ""),
                )
            )
        return found

    def _evaluations(self, path: str) -> str:
        agent = self.agent
        if not agent.agent_id:
            advice = advise("Set `agent_id` to the GUID after /bots/ in Studio's address bar.", page="agent")
            raise CallError(Cause.FATAL, joined("Studio's evaluations need the agent's id.", advice))
        if not agent.environment:
            advice = advise("Set `environment_id` too.", page="agent")
            raise CallError(Cause.FATAL, joined("The agent's address names no environment.", advice))
        bot = f"{agent.api_host}/copilotstudio/environments/{agent.environment}/bots/{agent.agent_id}"
        return f"{bot}/api/makerevaluation/{path}?{_VERSION}"

    async def _list(self, url: str, advice: dict[str, str]) -> list[dict[str, Any]]:
        found, origin = [], URL(url).origin()
        for _ in range(_MOST_PAGES):
            page = await self._get(url, advice)
            if not isinstance(page.get("value"), list):
                raise CallError(Cause.MALFORMED, 'The Power Platform API answered without a list in "value".')
            found += objects(page["value"])
            if not (link := text(page.get("nextLink")) or text(page.get("@odata.nextLink"))):
                return found
            # The token goes with the call, so the next page is asked of the same host.
            url = f"{origin}/{URL(link).raw_path_qs.lstrip('/')}"
        raise CallError(Cause.MALFORMED, f"The Power Platform API gave more than {_MOST_PAGES} pages.")

    async def _get(self, url: str, advice: dict[str, str]) -> dict[str, Any]:
        try:
            return await self._call("GET", url)
        except CallError as error:
            raise restated(error, advice.get(error.fault.code or "", "")) from None

    async def _call(self, method: str, url: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        headers = bearer(await self._tokens(self.agent.hosts.scope))
        seconds = call_seconds(self.agent)
        return mapping(
            (await self._http.call(method, url, headers=headers, json=body, timeout=seconds)).json()
        )
