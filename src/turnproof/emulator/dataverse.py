"""Dataverse's conversation transcripts, built from the emulator's conversations."""

import bisect
import json
import re
import time
import uuid
from collections.abc import Iterator
from typing import Any

from aiohttp import web

from turnproof.emulator.conversation import Activity, EmulatedConversation, LoggedActivity, iso, new_id
from turnproof.emulator.gateway import Gateway, Refusal

Row = dict[str, Any]

PREFIX = r"startswith\(name, ?'((?:[^']|'')*)'\)"
PREFIXES = re.compile(rf"(\()?{PREFIX}(?: or {PREFIX})*(?(1)\))")
NOT_BEFORE = re.compile(r"(?:^| and )(createdon|conversationstarttime) ge (\d{4}-\d\d-\d\dT[\d:]{8}Z)$")
MOST_CONDITIONS = 500
READ_PRIVILEGE = (
    "Microsoft.Dynamics.CRM.RetrieveUserPrivilegeByPrivilegeName"
    "(PrivilegeName='prvReadconversationtranscript')"
)
COLUMNS = (
    *("conversationtranscriptid", "name", "content", "metadata", "conversationstarttime", "createdon"),
    *("schematype", "schemaversion", "_bot_conversationtranscriptid_value"),
)
LOGGED_FIELDS = (
    *("id", "type", "name", "channelId", "text", "textFormat"),
    *("attachments", "suggestedActions", "replyToId", "value"),
)


class EmulatedDataverse:
    """Serves `conversationtranscripts`, and refuses a query that it cannot answer faithfully."""

    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway
        self.agent = gateway.agent
        self.settings = gateway.agent.settings
        self._later_pages: dict[str, list[Row]] = {}
        self._sorted_ids: list[str] = []
        gateway.route("GET", "/api/data/v9.2/conversationtranscripts", "transcripts", self.transcripts)
        gateway.route("GET", "/api/data/v9.2/WhoAmI", "who_am_i", self.who_am_i)
        gateway.route("GET", "/api/data/v9.2/systemusers({user})/{function}", "privilege", self.privilege)

    async def who_am_i(self, request: web.Request) -> web.Response:
        self.gateway.check_user_token(request)
        return web.json_response({"UserId": _guid("reader"), "BusinessUnitId": _guid("business unit")})

    async def privilege(self, request: web.Request) -> web.Response:
        self.gateway.check_user_token(request)
        if dict(request.match_info) != {"user": _guid("reader"), "function": READ_PRIVILEGE}:
            raise Refusal(
                404, "0x80060888", "The emulator knows only the caller's right to read transcripts."
            )
        if not self.settings.shows_privileges:
            raise Refusal(403, "0x80040220", "Principal user is missing prvReadUser privilege.")
        held = {"Depth": self.settings.transcript_depth, "PrivilegeName": "prvReadconversationtranscript"}
        return web.json_response({"RolePrivileges": [held]})

    async def transcripts(self, request: web.Request) -> web.Response:
        self.gateway.check_user_token(request)
        rows = self._later_pages.get(request.query.get("$skiptoken", "")) or self._query(request)
        preferred = re.search(r"odata\.maxpagesize=(\d+)", request.headers.get("Prefer", ""))
        size = min(self.settings.page_size, int(preferred[1]) if preferred else len(rows))
        body: dict[str, Any] = {"value": rows[:size]}
        if rows[size:]:
            token = new_id()
            self._later_pages[token] = rows[size:]
            body["@odata.nextLink"] = str(request.url.update_query({"$skiptoken": token}))
        return web.json_response(body)

    def _query(self, request: web.Request) -> list[Row]:
        query = request.query
        if unknown := set(query) - {"$filter", "$select", "$top"}:
            raise Refusal(400, "0x80060888", f"The emulator does not support {', '.join(sorted(unknown))}.")
        columns = query["$select"].split(",") if "$select" in query else COLUMNS
        if unknown := set(columns) - set(COLUMNS):
            raise Refusal(400, "0x80060888", f"Could not find a property named '{unknown.pop()}'.")
        condition = query.get("$filter", "")
        not_before = NOT_BEFORE.search(condition)
        names = NOT_BEFORE.sub("", condition)
        rows = self._rows(_prefixes(names) if names else ("",))
        if not_before:
            rows = (row for row in rows if row[not_before[1]] >= not_before[2])
        # Dataverse orders by primary key, so the parts of one transcript come in no useful order.
        ordered = sorted(rows, key=lambda row: row["conversationtranscriptid"])
        top = ordered[: int(query["$top"])] if "$top" in query else ordered
        return [{column: row[column] for column in ("conversationtranscriptid", *columns)} for row in top]

    def _rows(self, prefixes: tuple[str, ...]) -> Iterator[Row]:
        # At Basic depth a caller reads the rows that it owns, and Copilot Studio owns them all.
        if not self.settings.transcripts or self.settings.transcript_depth == "Basic":
            return
        quiet_since = time.time() - self.settings.transcript_delay
        for parent in self._candidates(prefixes):
            if not parent.log or parent.open_turns or parent.log[-1].at > quiet_since:
                continue
            for conversation in (parent, *parent.connected):
                schema_name = conversation.schema_name or self.settings.schema_name
                name = f"{conversation.id}_{_guid(schema_name)}"
                if name.startswith(prefixes):
                    yield from self._transcript(conversation, name, schema_name)

    def _candidates(self, prefixes: tuple[str, ...]) -> list[EmulatedConversation]:
        """The conversations whose rows may match. They are looked up by index, to keep a soak test linear."""
        held = self.agent.conversations
        if len(self._sorted_ids) != len(held):
            self._sorted_ids = sorted(held)
        ids, found = self._sorted_ids, set()
        for prefix in prefixes:
            found.update(ids[bisect.bisect_left(ids, prefix) : bisect.bisect(ids, prefix + "\U0010ffff")])
            found.update(prefix[:end] for end, letter in enumerate(prefix) if letter == "_")
        return [held[each] for each in found if each in held]

    def _transcript(self, conversation: EmulatedConversation, name: str, schema_name: str) -> Iterator[Row]:
        start, end = conversation.log[0].at, conversation.log[-1].at
        opening = _session_trace(start, "ConversationInfo", {"isDesignMode": False, "locale": "en-US"})
        session = {"startTimeUtc": iso(start), "endTimeUtc": iso(end), "type": "Engaged", "outcome": "None"}
        log = [opening, *conversation.log, _session_trace(end, "SessionInfo", session)]
        activities = [_as_logged(each, connected=bool(conversation.schema_name)) for each in log]
        for number, batch in enumerate(_batches(activities, self.settings.transcript_row_size)):
            metadata = {"BotId": _guid(schema_name), "BotName": schema_name, "AADTenantId": _guid("tenant")}
            yield {
                "conversationtranscriptid": _guid(f"{name} {number}"),
                "name": name,
                "content": json.dumps({"activities": batch}),
                "metadata": json.dumps(metadata | {"BatchId": number}),
                "conversationstarttime": iso(start)[:19] + "Z",
                "createdon": iso(end + self.settings.transcript_delay)[:19] + "Z",
                "schematype": "powervirtualagents",
                "schemaversion": "0.2.2",
                "_bot_conversationtranscriptid_value": _guid(f"{schema_name} record"),
            }


def _prefixes(condition: str) -> tuple[str, ...]:
    if not PREFIXES.fullmatch(condition):
        raise Refusal(
            400,
            "0x80060888",
            "The emulator filters only by startswith(name,'…'), joined by 'or', and by time.",
        )
    prefixes = tuple(prefix.replace("''", "'") for prefix in re.findall(PREFIX, condition))
    if len(prefixes) > MOST_CONDITIONS:
        raise Refusal(400, "0x8004430C", "Number of conditions in query exceeded maximum limit.")
    return prefixes


def _guid(name: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


def _session_trace(at: float, value_type: str, value: dict[str, Any]) -> LoggedActivity:
    return LoggedActivity(at, False, {"type": "trace", "valueType": value_type, "value": value})


def _as_logged(logged: LoggedActivity, *, connected: bool) -> Activity:
    """Transcripts have numbers for roles and times, and no entities or tokens."""
    activity = logged.activity
    kept = {field: activity[field] for field in LOGGED_FIELDS if activity.get(field) is not None}
    if activity["type"] == "trace":
        kept["valueType"] = activity["valueType"]
    if activity["type"] == "invoke":
        kept.pop("value", None)
    sender = {"id": activity.get("from", {}).get("id", ""), "role": int(logged.from_user or connected)}
    if logged.from_user:
        sender["aadObjectId"] = _guid("user")
    return kept | {"from": sender, "timestamp": int(logged.at), "timestampMs": int(logged.at * 1000)}


def _batches(activities: list[Activity], row_size: int) -> Iterator[list[Activity]]:
    batch: list[Activity] = []
    size = 0
    for activity in activities:
        length = len(json.dumps(activity))
        if batch and size + length > row_size:
            yield batch
            batch, size = [], 0
        batch.append(activity)
        size += length
    yield batch
