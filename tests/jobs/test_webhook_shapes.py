import asyncio
import json
import re
from dataclasses import replace

import pytest
from pydantic_core import to_json

from tests.jobs.test_webhooks import receiver, run_with, send  # noqa: F401
from turnproof.identity.vault import Vault
from turnproof.model.grades import Status
from turnproof.workspace.operations import webhook_shapes
from turnproof.workspace.operations.webhook_shapes import body_of, shape_for
from turnproof.workspace.operations.webhooks import try_webhook

SITE = "https://turnproof.example"


@pytest.mark.parametrize(
    ("host", "shape"),
    [
        ("hooks.slack.com", "slack"),
        ("contoso.webhook.office.com", "teams"),
        ("prod-12.westeurope.logic.azure.com:443", "teams"),
        ("default0f.1a.environment.api.powerplatform.com:443", "teams"),
        ("hooks.slack.com.example.org", "json"),
        ("example.org/hooks.slack.com", "json"),
    ],
)
def test_the_address_tells_the_shape(host, shape):
    assert shape_for(f"https://{host}/x") == shape


@pytest.mark.parametrize(("service", "kind"), [("_FLOW_HOST", "test"), ("_TEAMS_HOST", "message")])
def test_a_webhook_without_a_shape_changes_only_if_it_never_worked(
    served,
    endpoint,
    receiver,  # noqa: F811
    monkeypatch,
    service,
    kind,
):
    monkeypatch.setattr(webhook_shapes, service, re.compile(r"^127\.0\.0\.1$"))
    workspace, webhooks = served.workspace, served.workspace.store.webhooks
    run_with(workspace, Status.PASSED)
    new = served.api.post("/agents/bot/webhooks", json={"url": receiver.url}).json()
    sealed = Vault.of_user().encrypt(json.dumps({"url": receiver.url, "secret": new["secret"]}))
    webhooks.add(replace(webhooks.get(new["id"]), id="earlier", sealed=sealed))
    for webhook_id in ("earlier", new["id"]):
        asyncio.run(try_webhook(workspace, "bot", webhook_id))
    assert [call.body["type"] for call in receiver.calls] == [kind, "message"]
    assert ("attachments" in receiver.calls[0].body) == (kind == "message")


def words_of(body):
    """What each service shows, from the parts that it requires."""
    if "blocks" in body:
        assert body["text"]
        return "\n".join(block["text"]["text"] for block in body["blocks"])
    [attachment] = body["attachments"]
    card = attachment["content"]
    assert (body["type"], card["type"]) == ("message", "AdaptiveCard")
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    lines = ["".join(run["text"] for run in block["inlines"]) for block in card["body"]]
    return "\n".join(lines + [action["url"] for action in card.get("actions", ())])


@pytest.mark.parametrize("shape", ["teams", "slack"])
def test_a_message_has_the_rate_the_regressions_and_a_link(served, endpoint, receiver, shape):  # noqa: F811
    from openai import OpenAI

    workspace = served.workspace
    run_with(workspace, Status.PASSED, Status.PASSED, Status.PASSED)
    added = served.api.post("/agents/bot/webhooks", json={"url": receiver.url, "shape": shape}).json()
    run = run_with(workspace, Status.PASSED, Status.FAILED, Status.PASSED)
    send(workspace)
    asyncio.run(try_webhook(workspace, "bot", added["id"]))
    regressed, test = receiver.calls
    for words in ("regressed", "66.6% (was 100%)", "Regressions: 1", f"{served.url}/runs/{run.id}"):
        assert words in words_of(regressed.body)
    assert "private" not in json.dumps(regressed.body)
    assert f"{served.url}/agents/bot/schedules" in words_of(test.body)
    verify = OpenAI(api_key="none").webhooks.verify_signature
    verify(to_json(regressed.body), regressed.headers, secret=added["secret"])


@pytest.mark.parametrize("shape", ["teams", "slack"])
@pytest.mark.parametrize("site", [SITE, None])
def test_a_failed_schedule_is_told_and_names_stay_text(shape, site):
    data = {"agent": "a/b|c", "set_name": "<!channel> [x](https://example.org)" + "n" * 300}
    body = body_of({"type": "schedule.failed", "data": data}, shape, site)
    assert "could not start" in words_of(body)
    assert (f"{SITE}/agents/a%2Fb%7Cc/schedules" in words_of(body)) == bool(site)
    if shape == "slack":
        assert "<!channel>" not in body["text"] and len(body["blocks"][0]["text"]["text"]) <= 150
        assert all(
            b["text"]["type"] == "plain_text" for b in body["blocks"] if "channel" in b["text"]["text"]
        )
    else:
        assert (body["event"], body["data"]) == ("schedule.failed", data)
