"""One test of the Kit, as the turns and checks that give the same verdict."""

from dataclasses import dataclass
from typing import Any

from turnproof.formats.check_specs import Spellings
from turnproof.formats.tables.table import Table
from turnproof.model.advice import advise, joined
from turnproof.model.base import as_data
from turnproof.model.testset import CheckSpec
from turnproof.model.text import quote

_ADD = "Add the column {} to the view, and export it again."
_CARD_OPERATORS = ("equals", "not_equals", "contains", "not_contains")
# The Kit's Direct Line engine ignores letter case for these, and for no others.
_CASELESS = ("starts_with", "not_starts_with", "ends_with", "not_ends_with")


@dataclass(frozen=True, slots=True)
class KitStep:
    """A row, with its values by role."""

    table: Table
    line: int
    row: dict[str, Any]

    def turns(self, spellings: Spellings) -> list[dict[str, Any]] | None:
        """None if the export lost what the user does. Raises `ValueError` for a row that makes no sense."""
        row, action = self.row, self._action()
        if action is None:
            return None
        opening = {"variables": row.get("variables") or {}}
        judged = {"checks": [spellings.canonical(self._check())], "expected": row.get("expected")}
        if row.get("wait"):
            judged["wait"] = row["wait"]
        if self._reads_greeting:
            return [
                {"event": {"name": "startConversation"}, **opening, **judged},
                action | {"critical": False},
            ]
        return [{**action, "greet": row.get("greet", False), **opening, **judged}]

    @property
    def _operation(self) -> str:
        row = self.row
        if row["type"] != "attachments":
            return "invoke" if row.get("operation") == "invoke" and "payload" in row else "compare"
        if "operation" in row:
            return str(row["operation"])
        if row.get("operator") == "judge":
            return "judge"
        return "compare" if "question" in row else "invoke"

    @property
    def _reads_greeting(self) -> bool:
        reads_message = self.row["type"] not in ("topic", "plan")
        return reads_message and self.row.get("greet", False) and self.row.get("position") == 0

    def _action(self) -> dict[str, Any] | None:
        if self._operation == "invoke":
            return {"submit": self.row["payload"]} if "payload" in self.row else None
        if "question" not in self.row:
            raise ValueError("the Test Utterance is empty. Write what the user says, or remove the row.")
        return {"ask": self.row["question"]}

    def _message(self) -> dict[str, Any]:
        """Which message a test is about. The Kit judges a single message, and counts the greeting as one."""
        position = self.row.get("position", 0)
        if not self.row.get("greet"):
            return {"message": position}
        # 1 is the Kit's default, and means the first message after the greeting.
        return {"message": f"{position} counting the greeting" if position > 1 else 0}

    def _remark(self, message: str) -> None:
        self.table.remark(self.line, message)

    def _incomplete(self, reason: str, detail: str = "") -> CheckSpec:
        self._remark(f"{reason} Until then the test is invalid.")
        return {"incomplete": f"{reason} {detail}".strip()}

    def _check(self) -> CheckSpec:
        kind = self.row["type"]
        if "rubric" in self.row and kind != "generative":
            self._remark("The rubric is not used: as in the Kit, only Generative Answers tests use one.")
        if kind == "response" or self._operation == "invoke":
            return self._text_check()
        checks = {
            "attachments": self._card_check,
            "generative": self._answer_check,
            "topic": self._topic_check,
            "plan": self._plan_check,
        }
        return checks[kind]()

    def _operator(self) -> str:
        if "operator" not in self.table.roles:
            advice = _ADD.format("Comparison Operator")
            self._remark(
                f"The export has no operators, so the test is read as Equals. If it is not: {advice}"
            )
        return str(self.row.get("operator", "equals"))

    def _text_check(self) -> CheckSpec:
        operator = self._operator()
        if operator == "judge":
            raise ValueError("AI Validation applies to Attachments tests. Choose another operator.")
        if operator != "not_empty" and "expected" not in self.row:
            return self._incomplete(
                "The test has no Expected Response. Give it one, or the operator Contains data."
            )
        return {
            operator: self._message() | {"ignore_case": True} if operator in _CASELESS else self._message()
        }

    def _card_check(self) -> CheckSpec:
        row, text = self.row, self.row.get("instructions")
        if self._operation == "judge":
            if text is None:
                return self._incomplete("The test has no Validation Instructions. Give it some.")
            return {"judge": {"instructions": text, "on": "cards", **self._message()}}
        is_lossy = not {"operator", "operation"} <= self.table.roles.keys()
        if text and is_lossy and "attachments" not in row and row.get("operator", "equals") == "equals":
            return self._incomplete(
                "The export does not say whether this is Contains, Does not contain or AI Validation. "
                "Add the columns Comparison Operator and Operation Type to the view, and export it again.",
                f"Its Validation Instructions: {quote(text, 2000)}",
            )
        operator = self._operator()
        if operator not in _CARD_OPERATORS:
            raise ValueError(
                "attachments take Equals, Does not equal, Contains or Does not contain. Choose one."
            )
        is_text = operator.endswith("contains")
        wanted = text if is_text else as_data(row.get("attachments"))
        if not wanted:
            column = "Validation Instructions" if is_text else "Expected Attachments JSON"
            return self._incomplete(f"The test has no {column}. Fill that in.")
        return {"attachments": {operator: wanted, **self._message()}}

    def _answer_check(self) -> CheckSpec:
        row, outcome = self.row, self.row.get("outcome")
        if outcome in ("moderated", "no_search_results"):
            return {"outcome": outcome}
        if "rubric" in row:
            advice = advise("Define it as a shared rubric.", command="in turnproof.yaml", page="rubrics")
            self._remark(joined(f"The export lacks the rubric {quote(row['rubric'])}.", advice))
            return {
                "rubric": {"name": row["rubric"], "pass_grade": row.get("pass_grade", 5), **self._message()}
            }
        if outcome is None and "expected" not in row:
            self._remark("The test has no outcome and no Expected Response. As in the Kit, a refusal passes.")
            outcome = "not_answered"
        return {"outcome": {"is": outcome, "reference": row.get("expected"), **self._message()}}

    def _topic_check(self) -> CheckSpec:
        if not self.row.get("topic"):
            return self._incomplete("The test has no Expected Topic Name. Give it one.")
        return {"topic": self.row["topic"]}

    def _plan_check(self) -> CheckSpec:
        row = self.row
        if not row.get("tools"):
            advice = "Fill them in." if "tools" in self.table.roles else _ADD.format("Expected Tools")
            return self._incomplete(f"The test has no Expected Tools. {advice}")
        if "threshold" not in row:
            self._remark("The test has no Pass Threshold %, so every expected tool is needed.")
        return {"tools": {"all": row["tools"], "pass_percent": row.get("threshold", 100), "planned": True}}
