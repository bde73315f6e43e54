"""The Power Platform API: Copilot Studio's evaluations, and the environment's connections."""

import time
from dataclasses import dataclass, field
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from aiohttp import web

from turnproof.emulator.conversation import Activity, iso, new_id
from turnproof.emulator.gateway import Gateway, Refusal, json_object

_EVALUATIONS = "/copilotstudio/environments/{environment}/bots/{bot}/api/makerevaluation"
_DAY_SECONDS = 24 * 3600


def _id_of(*names: str) -> str:
    return str(uuid5(NAMESPACE_URL, "/".join(names)))


@dataclass
class EmulatedEvaluation:
    """A run of one of Studio's sets. Each look at it grades one more case."""

    set_name: str
    questions: list[tuple[str, str]]
    request: dict[str, Any]
    """The body that started it."""
    id: str = field(default_factory=new_id)
    started: float = field(default_factory=time.time)
    state: str = "Queued"
    results: list[dict[str, Any]] = field(default_factory=list)

    def described(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "name": self.request.get("evaluationRunName"),
            "testSetId": _id_of(self.set_name),
            "state": self.state,
            "startTime": iso(self.started),
            "totalTestCases": len(self.questions),
            "mcsConnectionId": self.request.get("mcsConnectionId"),
        }


class EmulatedMakerApi:
    """Serves the sets in `studio_sets`, and grades each reply by whether it has its keyword."""

    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway
        self.settings = gateway.agent.settings
        self.evaluations: list[EmulatedEvaluation] = []
        gateway.route("GET", f"{_EVALUATIONS}/testsets", "testsets", self.sets)
        gateway.route("POST", f"{_EVALUATIONS}/testsets/{{id}}/run", "evaluate", self.start)
        gateway.route("GET", f"{_EVALUATIONS}/testruns", "testruns", self.runs)
        gateway.route("GET", f"{_EVALUATIONS}/testruns/{{id}}", "testrun", self.run)
        gateway.route(
            "GET", "/connectivity/environments/{environment}/connections", "connections", self.connections
        )

    async def sets(self, request: web.Request) -> web.StreamResponse:
        self._check(request)
        sets = [
            {"id": _id_of(name), "displayName": name, "state": "Active", "totalTestCases": len(cases)}
            for name, cases in self.settings.studio_sets.items()
        ]
        return self._page(request, sets)

    async def start(self, request: web.Request) -> web.StreamResponse:
        self._check(request)
        body, sets = await json_object(request), self.settings.studio_sets
        name = next((name for name in sets if _id_of(name) == request.match_info["id"]), None)
        if name is None:
            raise Refusal(404, "NotFound", "The test set was not found.")
        if any(each.state in ("Queued", "InProgress") for each in self.evaluations):
            raise Refusal(409, "Conflict", "A run is already in progress.")
        today = [each for each in self.evaluations if time.time() - each.started < _DAY_SECONDS]
        if len(today) >= self.settings.evaluations_a_day:
            raise Refusal(429, "TooManyRequests", "The daily limit was reached.")
        self.evaluations.append(started := EmulatedEvaluation(name, list(sets[name].items()), body))
        progress = {"totalTestCases": len(started.questions), "testCasesProcessed": 0}
        return web.json_response({"runId": started.id, "state": started.state} | progress, status=202)

    async def runs(self, request: web.Request) -> web.StreamResponse:
        self._check(request)
        return self._page(request, [each.described() for each in self.evaluations])

    async def run(self, request: web.Request) -> web.StreamResponse:
        self._check(request)
        found = next((each for each in self.evaluations if each.id == request.match_info["id"]), None)
        if found is None:
            raise Refusal(404, "NotFound", "The test run was not found.")
        if found.state in ("Queued", "InProgress"):
            for question, keyword in found.questions[len(found.results) :][:1]:
                found.results.append(await self._grade(found, question, keyword))
            found.state = "Completed" if len(found.results) == len(found.questions) else "InProgress"
        return web.json_response(found.described() | {"testCasesResults": found.results})

    async def connections(self, request: web.Request) -> web.StreamResponse:
        self._check(request)
        if self.settings.connections is None:
            raise Refusal(403, "Forbidden", "The caller lacks Connectivity.Connections.Read.")
        listed = []
        for name, status in self.settings.connections.items():
            api = f"/providers/Microsoft.PowerApps/apis/shared_{name}"
            listed.append({"name": name, "properties": {"apiId": api, "statuses": [{"status": status}]}})
        return self._page(request, listed)

    async def _grade(self, evaluation: EmulatedEvaluation, question: str, keyword: str) -> dict[str, Any]:
        agent, sent = self.gateway.agent, list[Activity]()
        conversation = agent.conversation("engine", new_id())
        conversation.state["draft"] = not evaluation.request.get("runOnPublishedBot")
        asked = agent.receive(conversation, {"type": "message", "text": question})
        await agent.answer(conversation, asked, sent.append)
        reply = " ".join(each.get("text") or "" for each in sent if each["type"] == "message")
        matched = keyword.casefold() in reply.casefold()
        result: dict[str, Any] = {
            "status": "Pass" if matched else "Fail",
            "data": {"matchedtermcount": str(int(matched)), "totaltermcount": "1"},
        }
        if not reply.strip():
            result = {"status": "Error", "errorReason": "AgentResponseIsNullOrEmpty"}
        return {
            "testCaseId": _id_of(evaluation.set_name, question),
            "state": "Completed",
            "metricsResults": [{"type": "AnyKeywordMatch", "result": result}],
        }

    def _page(self, request: web.Request, items: list[dict[str, Any]]) -> web.StreamResponse:
        start = int(request.query.get("$skiptoken", 0))
        end = start + self.settings.page_size
        more = {"nextLink": str(request.url.update_query({"$skiptoken": end}))} if items[end:] else {}
        return web.json_response({"value": items[start:end]} | more)

    def _check(self, request: web.Request) -> None:
        self.gateway.check_user_token(request)
        if request.query.get("api-version") != "2024-10-01":
            raise Refusal(400, "ApiVersionInvalid", "The query needs the api-version 2024-10-01.")
        if request.match_info.get("bot", self.settings.agent_id) != self.settings.agent_id:
            raise Refusal(404, "NotFound", "The environment has no agent with that id.")
