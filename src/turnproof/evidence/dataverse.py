"""Conversation transcripts from Dataverse, as evidence on the turns that we sent."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import quote, urlencode

from yarl import URL

from turnproof.evidence.activities import read_turn
from turnproof.evidence.finder import Finder, FoundEvidence, is_passing
from turnproof.evidence.shapes import at, objects, text, trace_name
from turnproof.evidence.sources import Dataverse, TokenFor
from turnproof.evidence.steps import short_name
from turnproof.evidence.traces import set_steps
from turnproof.evidence.transcripts import Transcript, transcripts_in
from turnproof.evidence.turns import RecordedTurn, align, cut_into_turns, moment_of
from turnproof.identity.tokens import claims_of
from turnproof.model.advice import advise, joined
from turnproof.model.conversation import CallError, Cause, Conversation, Reply
from turnproof.model.evidence import Evidence, Step
from turnproof.model.testset import Turn
from turnproof.net.http import Http

# A row holds up to 1 MB, and a page must stay within our limit on the size of an answer.
_PAGE_SIZE = 10
_READ_PRIVILEGE = (
    "Microsoft.Dynamics.CRM.RetrieveUserPrivilegeByPrivilegeName"
    "(PrivilegeName='prvReadconversationtranscript')"
)
_ROLE_NEEDED = (
    "The profile must be a user of the environment, with a security role that has Read on "
    "ConversationTranscript at Organization level. Bot Transcript Viewer is not enough for an application."
)
_SWITCH_ON = "Switch saving transcripts on; a developer environment cannot."
_MODEL_NAME = re.compile(r"^modelDisplayName: *['\"]?([^\r\n|>].*?)['\"]?\r?$", re.M)


@dataclass(frozen=True, slots=True)
class DataverseComponent:
    """A topic or a tool, as its maker named it."""

    schema_name: str
    display_name: str


class DataverseFinder(Finder[Dataverse, list[Transcript]]):
    """A conversation's record is its transcript, followed by those of the connected agents that took part."""

    batch = 40
    access_advice = advise(f"Check `url`. {_ROLE_NEEDED}", page="agent")
    empty_deadline = 45 * 60  # a transcript is written after 30 minutes
    nothing_found = (
        "Dataverse had no whole transcript by the deadline. Developer environments write none; "
        "elsewhere, check that saving transcripts is on, and that the profile may read this agent's."
    )

    def __init__(self, source: Dataverse, http: Http, token: TokenFor) -> None:
        super().__init__(source, http, token)
        self._origin = URL(source.url).origin()
        self._api = f"{self._origin}/api/data/v9.2"
        self._components: dict[str, DataverseComponent] = {}
        self._agents_looked_up: set[str] = set()

    @property
    def keeps_transcripts(self) -> bool:
        return self.source.keep_transcript

    async def fetch(self, ids: Sequence[str], since: datetime) -> dict[str, list[Transcript]]:
        condition = " or ".join(starts_with("name", f"{identity}_") for identity in ids)
        rows = await self.rows(
            "conversationtranscripts", "name,content,metadata,conversationstarttime", condition
        )
        transcripts = list(_readable(rows))
        found = {each.conversation_id: [each] for each in transcripts if each.conversation_id in ids}
        for each in transcripts:
            parents = [identity for identity in found if each.conversation_id.startswith(f"{identity}_")]
            if parents and each.conversation_id not in ids:
                found[max(parents, key=len)].append(each)
        for agent in {each.agent for each in transcripts if each.agent} - self._agents_looked_up:
            await self._look_up_components(agent)
        return found

    async def why_empty(self) -> str | None:
        # Dataverse leaves out the rows that a profile may not read, so too weak a role gives no error.
        page = await self.call(f"{self._api}/conversationtranscripts?$select=name&$top=1")
        if at(page, "value"):
            return None
        depths, profile = await self._read_depths(), self.source.profile
        if "Global" in depths:
            return joined("It holds no transcript.", advise(_SWITCH_ON))
        # A person also reads the transcripts of agents that are shared with them, and may have none yet.
        if depths == {"Basic"} and not await self._is_a_person():
            message = f'The profile "{profile}" may read only transcripts that it owns, which is none.'
            raise CallError(Cause.FATAL, joined(message, advise(_ROLE_NEEDED)))
        advice = advise(f"{_ROLE_NEEDED} If it has that, the environment holds none. {_SWITCH_ON}")
        return joined(f'The profile "{profile}" sees no transcript at all.', advice)

    async def _read_depths(self) -> set[str]:
        """How far the profile's roles let it read transcripts. It is empty where Dataverse will not say."""
        try:
            user = quote(text(at(await self.call(f"{self._api}/WhoAmI"), "UserId")), safe="")
            answer = await self.call(f"{self._api}/systemusers({user})/{_READ_PRIVILEGE}")
        except CallError as error:
            if is_passing(error):
                raise
            return set()
        return {text(privilege.get("Depth")) for privilege in objects(at(answer, "RolePrivileges"))}

    async def _is_a_person(self) -> bool:
        """Only a person's token has delegated scopes."""
        return "scp" in claims_of(await self._token(self.source.profile, f"{self._origin}/.default"))

    async def rows(
        self, table: str, columns: str, condition: str, page_size: int = _PAGE_SIZE
    ) -> list[dict[str, Any]]:
        """All the rows that meet a condition, from every page."""
        headers = {"OData-Version": "4.0", "Prefer": f"odata.maxpagesize={page_size}"}
        query = urlencode({"$select": columns, "$filter": condition}, safe="$,", quote_via=quote)
        url, rows, read = f"{self._api}/{table}?{query}", [], set()
        while url:
            if url in read or not url.startswith(f"{self._origin}/"):
                raise CallError(Cause.FATAL, "Dataverse linked to a next page that is not its next page.")
            read.add(url)
            page = await self.call(url, headers=headers)
            if not isinstance(at(page, "value"), list):
                message = f"{self._origin} did not answer as Dataverse does."
                raise CallError(Cause.FATAL, joined(message, advise("Check `url`.", page="agent")))
            rows += objects(at(page, "value"))
            url = text(page.get("@odata.nextLink"))
        return rows

    async def _look_up_components(self, agent: str) -> None:
        """Fetches display names, which transcripts lack. The profile may not have the right to read them."""
        try:
            condition = starts_with("schemaname", f"{agent}.")
            rows = await self.rows("botcomponents", "botcomponentid,name,schemaname,data", condition)
        except CallError as error:
            if is_passing(error):
                raise
            rows = []
        self._agents_looked_up.add(agent)
        for row in rows:
            schema_name = text(row.get("schemaname"))
            for_the_model = None if ".topic." in schema_name else _MODEL_NAME.search(text(row.get("data")))
            component = DataverseComponent(
                schema_name, for_the_model[1] if for_the_model else text(row.get("name"))
            )
            self._components[schema_name] = self._components[text(row.get("botcomponentid"))] = component

    def read(
        self, record: list[Transcript], turns: Sequence[Turn], conversation: Conversation
    ) -> FoundEvidence:
        own, *connected = record
        exchanges = align(turns, conversation.replies, cut_into_turns(own.activities))
        delegated = _by_turn(connected, exchanges)
        closed = own.rows == 1 and any(trace_name(activity) == "SessionInfo" for activity in own.activities)
        final = any(exchanges)
        replies: list[Reply | None] = []
        for index, (exchange, live) in enumerate(zip(exchanges, conversation.replies, strict=True)):
            reply = read_turn(exchange.answers, origin="transcript") if exchange else None
            replies.append(reply)
            if reply:
                self._name(reply.evidence, _add_delegated(reply.evidence, delegated[index]))
                # The rows of a long transcript, and those of connected agents, may not all be written yet.
                cut_short = not closed and len(reply.messages) < len(live.messages)
                if cut_short or len(delegated[index]) < len(reply.evidence.connected_agents):
                    reply.evidence.partial, final = ["topics", "tools"], False
        return FoundEvidence(replies, final, own.activities if self.source.keep_transcript else None)

    def _name(self, evidence: Evidence, steps: list[Step]) -> None:
        untriggered = not evidence.is_whole("topics") and not evidence.connected_agents
        cited = [source for source in evidence.cited_knowledge_sources if source in self._components]
        steps += [Step(kind="knowledge", name=short_name(source), schema_name=source) for source in cited]
        for step in steps:
            if component := self._components.get(step.schema_name or step.id or "?"):
                if step.kind == "subtopic" and step.name == step.id:
                    step.name = short_name(component.schema_name)
                    # Where no words triggered a topic, the one that the dialog moved on to stands for it.
                    step.kind = "topic" if untriggered else "subtopic"
                step.schema_name = component.schema_name
                step.display_name = step.display_name or component.display_name or None
        set_steps(evidence, steps)
        if untriggered and not any(step.name == step.id for step in steps):
            evidence.partial = [field for field in evidence.partial if field != "topics"]


def _readable(rows: Sequence[dict[str, Any]]) -> Iterator[Transcript]:
    """A damaged transcript counts as missing, so that it does not hold up the others."""
    for name in dict.fromkeys(row.get("name") for row in rows if text(row.get("name"))):
        with suppress(CallError):
            yield from transcripts_in(row for row in rows if row.get("name") == name)


def starts_with(column: str, prefix: str) -> str:
    """A condition in OData."""
    escaped = prefix.replace("'", "''")
    return f"startswith({column},'{escaped}')"


def _by_turn(
    connected: Iterable[Transcript], exchanges: Sequence[RecordedTurn | None]
) -> defaultdict[int, dict[str, list[Step]]]:
    """For each turn, the steps that each connected agent took during it. Both times are the platform's."""
    starts = [moment_of(exchange.asked or {}) if exchange else None for exchange in exchanges]
    found: defaultdict[int, dict[str, list[Step]]] = defaultdict(dict)
    for transcript in connected:
        for exchange in cut_into_turns(transcript.activities)[1:]:
            moment = moment_of(exchange.asked or {})
            begun = [index for index, start in enumerate(starts) if start and moment and start <= moment]
            if begun or len(exchanges) == 1:
                steps = read_turn(exchange.answers, origin="transcript").evidence.steps or []
                agent = transcript.agent or transcript.conversation_id
                found[max(begun, default=0)].setdefault(agent, []).extend(
                    step.model_copy(update={"agent": agent}) for step in steps
                )
    return found


def _add_delegated(evidence: Evidence, delegated: dict[str, list[Step]]) -> list[Step]:
    """The turn's steps, with those of each connected agent after the step that called it."""
    left, steps = dict(delegated), []
    for step in evidence.steps or ():
        steps += [step, *left.pop(step.id or "", ())]
    if evidence.connected_agents:
        evidence.partial = [field for field in evidence.partial if field not in ("topics", "tools")]
    return steps + [step for each in left.values() for step in each]
