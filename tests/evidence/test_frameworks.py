"""Real frameworks and the real exporter. Instrumentation is global, so each runs in its own process."""

from pathlib import Path

import pytest

from tests.evidence.exports import free_port
from tests.evidence.late import ask, reasons

AGENTS = Path(__file__).with_name("framework_agents.py")
ONE_SMALL_REFUND = {
    "tools": {"exactly": ["issue_refund"], "every": {"issue_refund": {"amount": {"max": 100}}}}
}


@pytest.mark.parametrize(("framework", "retrieval"), [("pydantic_ai", "unknown"), ("langchain", "passed")])
def test_an_agent_that_returns_only_text(project, framework, retrieval):
    port = free_port()
    project.agent(
        kind="python", function=f"{AGENTS}:{framework}", evidence={"otlp": {"port": port, "settle": 1}}
    )
    cases = [
        ask("20", ONE_SMALL_REFUND, {"tokens": 220}, {"tools": {"all": "issue_refund", "succeeded": True}}),
        ask("2000", ONE_SMALL_REFUND),
        ask("20", {"tokens": 219}),
        ask("20", {"retrieved": {"includes": "returns", "top": 2, "none": "archived"}}),
    ]
    exporter = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{port}",
        "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip",
        "OTEL_BSP_SCHEDULE_DELAY": "100",
    }
    outcome = project.process("run", project.write("set.yaml", {"cases": cases}), "--json", env=exporter)
    assert outcome.statuses == ["passed", "failed", "failed", retrieval], reasons(outcome)
    assert "amount 2000, over the maximum of 100" in " ".join(reasons(outcome))
    assert "Used 220 tokens (200 in, 20 out)" in " ".join(reasons(outcome))
