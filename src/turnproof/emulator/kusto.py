"""The small part of the Kusto language that a search for conversations needs."""

import ast
import re
from collections.abc import Callable
from typing import Any

Row = dict[str, Any]
Expression = Callable[[Row], Any]

STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
TOKEN = re.compile(rf"{STRING}|\w+|==|\S")
COLUMNS = ("timestamp", "name", "customDimensions", "cloud_RoleInstance")


class UnsupportedQuery(Exception):
    """The query is not Kusto, or not the part of it that is emulated."""


class Query:
    """A parsed pipeline over customEvents: where, extend, project, order by and take."""

    def __init__(self, text: str) -> None:
        self.columns = list(COLUMNS)
        self.sought: set[str] = set()
        self._tokens = TOKEN.findall(text)[::-1]
        self._steps: list[Callable[[list[Row]], list[Row]]] = []
        operators = {"where": self._where, "extend": self._extend, "project": self._project}
        operators |= {"order": self._order, "sort": self._order, "take": self._take, "limit": self._take}
        self._expect("customEvents")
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
