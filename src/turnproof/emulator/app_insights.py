"""Application Insights' query API, over the telemetry of the emulator's conversations.

`Query` parses the small part of Kusto that Turnproof sends. Any other query is refused, so that a test cannot
pass on a query that the emulator only seemed to understand.
"""

import ast
import json
import re
import time
from collections.abc import Callable, Iterator
from typing import Any

from aiohttp import web

from turnproof.emulator.conversation import EmulatedConversation, Telemetry, iso
from turnproof.emulator.gateway import Gateway, Refusal, json_object

Row = dict[str, Any]
Expression = Callable[[Row], Any]

STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
TOKEN = re.compile(rf"{STRING}|\w+|==|\S")
COLUMNS = ("timestamp", "name", "customDimensions", "cloud_RoleInstance")
TABLES = {
    "customEvents": COLUMNS,
    "dependencies": (*COLUMNS, "id", "operation_Id", "operation_ParentId", "success", "itemCount"),
}
COLUMN_TYPES = {"timestamp": "datetime", "customDimensions": "dynamic", "itemCount": "int"}


class UnsupportedQuery(Exception):
    """The query is not Kusto, or not the part of it that is emulated."""


class Query:
    """A parsed pipeline over one table: where, extend, project, order by and take."""

    def __init__(self, text: str) -> None:
        self.sought: set[str] = set()
        self._tokens = TOKEN.findall(text)[::-1]
        self._steps: list[Callable[[list[Row]], list[Row]]] = []
        operators = {"where": self._where, "extend": self._extend, "project": self._project}
        operators |= {"order": self._order, "sort": self._order, "take": self._take, "limit": self._take}
        self.table = self._expect(*TABLES)
        self.columns = list(TABLES[self.table])
        while self._tokens:
            self._expect("|")
            operators[self._expect(*operators)]()

    def run(self, rows: list[Row]) -> list[list[Any]]:
        for step in self._steps:
            rows = step(rows)
        return [[row[column] for column in self.columns] for row in rows]

    def _where(self) -> None:
        expression = self._expression()
        wanted = {self._string()} if self._expect("==", "in") == "==" else self._strings()
        self.sought |= wanted
        self._steps.append(lambda rows: [row for row in rows if expression(row) in wanted])
        if self._accept("and"):
            self._where()

    def _extend(self) -> list[str]:
        named: dict[str, Expression] = {}
        while not named or self._accept(","):
            name = self._tokens[-1] if self._tokens else ""
            if self._tokens[-2:-1] == ["="]:
                del self._tokens[-2:]
            elif name not in self.columns:
                raise UnsupportedQuery(f"'{name}' is not a column: write NAME = EXPRESSION.")
            named[name] = self._expression()
        self.columns += [name for name in named if name not in self.columns]
        self._steps.append(
            lambda rows: [row | {name: get(row) for name, get in named.items()} for row in rows]
        )
        return list(named)

    def _project(self) -> None:
        self.columns = self._extend()

    def _order(self) -> None:
        self._expect("by")
        expression = self._expression()
        descending = self._accept("desc") or not self._accept("asc")
        self._steps.append(lambda rows: sorted(rows, key=expression, reverse=descending))

    def _take(self) -> None:
        count = int(self._matching(r"\d+", "a number"))
        self._steps.append(lambda rows: rows[:count])

    def _expression(self) -> Expression:
        if self._accept("tostring"):
            self._expect("(")
            inner = self._expression()
            self._expect(")")
            return lambda row: inner(row) or ""
        column = self._expect(*self.columns)
        if self._accept("."):
            key = self._matching(r"\w+", "a property")
        elif self._accept("["):
            key = self._string()
            self._expect("]")
        else:
            return lambda row: row[column]
        return lambda row: row[column].get(key)

    def _strings(self) -> set[str]:
        opening, closing = ("(", ")")
        if self._tokens[-2:-1] == ["dynamic"]:
            opening, closing = "( dynamic ( [", "] ) )"
        for token in opening.split():
            self._expect(token)
        strings = {self._string()}
        while self._accept(","):
            strings.add(self._string())
        for token in closing.split():
            self._expect(token)
        return strings

    def _string(self) -> str:
        return str(ast.literal_eval(self._matching(STRING, "a string")))

    def _accept(self, token: str) -> bool:
        return self._tokens[-1:] == [token] and bool(self._tokens.pop())

    def _expect(self, *choices: str) -> str:
        return self._matching("|".join(map(re.escape, choices)), " or ".join(choices))

    def _matching(self, pattern: str, description: str) -> str:
        token: str = self._tokens.pop() if self._tokens else ""
        if not re.fullmatch(pattern, token):
            raise UnsupportedQuery(f"The emulator expected {description}, but found {token or 'the end'}.")
        return token


class EmulatedAppInsights:
    """Serves the query call."""

    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway
        self.agent = gateway.agent
        self.settings = gateway.agent.settings
        gateway.route("POST", "/v1/apps/{app}/query", "query", self.query)

    async def query(self, request: web.Request) -> web.Response:
        self.gateway.check_user_token(request)
        if request.match_info["app"] != self.settings.app_id:
            raise Refusal(404, "ApplicationNotFoundError", "The application could not be found")
        try:
            query = Query(str((await json_object(request)).get("query", "")))
        except UnsupportedQuery as error:
            raise Refusal(400, "BadArgumentError", str(error)) from error
        held = self.agent.conversations
        # A query that names conversations reads only those, or a soak would take quadratic time.
        named = [held[sought] for sought in sorted(query.sought) if sought in held]
        rows_of = self._dependencies if query.table == "dependencies" else self._rows
        rows = query.run([row for each in named or held.values() for row in rows_of(each)])
        table = {
            "name": "PrimaryResult",
            "columns": [{"name": name, "type": COLUMN_TYPES.get(name, "string")} for name in query.columns],
            "rows": [[json.dumps(cell) if isinstance(cell, dict) else cell for cell in row] for row in rows],
        }
        return web.json_response({"tables": [table]})

    def _dependencies(self, conversation: EmulatedConversation) -> Iterator[Row]:
        if not self.settings.environment_telemetry:
            return
        arrived = time.time() - self.settings.telemetry_delay
        for span in reversed(conversation.dependencies):
            if span.at <= arrived:
                yield {
                    "timestamp": iso(span.at),
                    "name": span.name,
                    "id": span.id,
                    "operation_Id": span.trace_id,
                    "operation_ParentId": span.parent_id,
                    "success": str(span.success),
                    "itemCount": 1,
                    "customDimensions": {"gen_ai.conversation.id": conversation.id} | span.dimensions,
                    "cloud_RoleInstance": self.settings.schema_name,
                }

    def _rows(self, conversation: EmulatedConversation) -> Iterator[Row]:
        if not self.settings.agent_telemetry:
            return
        arrived = time.time() - self.settings.telemetry_delay
        common = {
            "conversationId": conversation.id,
            "channelId": conversation.channel_id,
            "DesignMode": "False",
        }
        # Kusto promises no order, so a client that relies on one should find out here.
        for event in (*conversation.telemetry, *_traffic(conversation)):
            if event.at <= arrived:
                yield {
                    "timestamp": iso(event.at),
                    "name": event.name,
                    "customDimensions": common | event.dimensions,
                    "cloud_RoleInstance": self.settings.schema_name,
                }


def _traffic(conversation: EmulatedConversation) -> Iterator[Telemetry]:
    for at, from_user, activity in conversation.log:
        if from_user or activity["type"] == "message":
            dimensions = {
                "type": activity["type"],
                "text": activity.get("text"),
                "replyActivityId": activity.get("replyToId"),
            }
            name = "BotMessageReceived" if from_user else "BotMessageSend"
            yield Telemetry(at, name, {key: value for key, value in dimensions.items() if value})
