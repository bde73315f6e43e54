"""A run's table says what the agent did, when, and what people thought of each grade."""

import csv

import openpyxl

from tests.kept_runs import answered, kept_run
from turnproof.model.base import now
from turnproof.model.evidence import Citation, Evidence, ToolCall, Topic


def test_csv_and_excel_hold_the_evidence_and_the_thumb(project):
    result, moment = answered("Leave?"), now().replace(2026, 3, 4, 9, 30, 0, 0)
    reply = result.conversation.replies[0]
    reply.sent_at, reply.received_at, result.conversation.id = moment, moment.replace(second=2), "c-17"
    reply.evidence = Evidence(
        topics=[Topic(name="Leave", id="t-1", score=0.8731)],
        tools=[ToolCall(name="Balance"), ToolCall(name="Book", outcome="planned"), ToolCall(name="Mail")],
        citations=[Citation(title="Policy", url="https://hr.example/leave"), Citation(title="FAQ")],
    )
    with project.workspace() as workspace:
        kept_run(workspace, [result])
    project("review", "last", "1", "--down")
    wanted = {
        "Conversation id": "c-17",
        "Thumb": "down",
        "Triggered topic": "Leave",
        "Triggered topic id": "t-1",
        "Intent score": "0.8731",
        "Actual tools": "Balance, Mail",
        "Actual citations": "Policy https://hr.example/leave\nFAQ",
        "Message sent": "2026-03-04T09:30:00.000+00:00",
        "Response received": "2026-03-04T09:30:02.000+00:00",
    }
    for name in ("run.csv", "run.xlsx"):
        project("export", "last", "-o", name)
    with (project.folder / "run.csv").open(encoding="utf-8-sig", newline="") as file:
        tables = [list(csv.reader(file)), list(openpyxl.load_workbook("run.xlsx")["Results"].values)]
    for titles, cells in tables:
        row = dict(zip(titles, map(str, cells), strict=True))
        assert {title: row[title] for title in wanted} == wanted
        assert "Thumbs down" in row["Review"]
