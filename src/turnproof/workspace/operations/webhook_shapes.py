"""An event as a message for Teams or Slack, which show nothing of a body that is not in their own shape.

Names come from users, so they go only into the parts of a message that neither service reads as markup.
"""

import html
import re
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from yarl import URL

from turnproof.model.text import shorten

Shape = Literal["json", "teams", "slack"]

_SLACK_HOSTS = ("hooks.slack.com", "hooks.slack-gov.com")
_TEAMS_HOST = re.compile(r"\.webhook\.office(365)?\.(com|us)$")
# The older and newer addresses of Power Automate's flows, which Teams' Workflows are too.
_FLOW_HOST = re.compile(
    r"\.(logic\.azure\.(com|us)"
    r"|api\.((gov|high)\.)?powerplatform\.(com|microsoft\.us)|api\.appsplatform\.us)$"
)


class _Announcement(NamedTuple):
    title: str
    facts: dict[str, str]
    link: tuple[str, str] | None
    """Its words and its address."""


def shape_for(url: str, *, flows: Shape = "teams") -> Shape:
    """The shape that the service at an address takes. A flow may take any, so it gets `flows`."""
    host = URL(url).host or ""
    if host in _SLACK_HOSTS:
        return "slack"
    if _FLOW_HOST.search(host):
        return flows
    return "teams" if _TEAMS_HOST.search(host) else "json"


def body_of(event: dict[str, Any], shape: Shape, site: str | None) -> dict[str, Any]:
    """What to post. `site` is the address of the web app, to which a message links."""
    if shape == "json":
        return event
    announcement = _announce(event, site)
    if shape == "slack":
        return _for_slack(announcement)
    # A flow that someone built has the same kind of address as Teams' template, and may want the figures.
    return event | {"type": "message", "event": event["type"], "attachments": [_card(announcement)]}


def _announce(event: dict[str, Any], site: str | None) -> _Announcement:
    data = event["data"]
    facts = {"Agent": shorten(data["agent"], 100)}
    if event["type"] in ("run.ended", "run.regressed"):
        ending = "regressed" if event["type"] == "run.regressed" else "ended"
        title, facts = f"{shorten(data['name'], 100)}: the run {ending}", facts | _figures(data)
        words, path = "Open the run", f"runs/{data['id']}"
    else:
        title = "A test from Turnproof"
        if event["type"] == "schedule.failed":
            title = f"{shorten(data['set_name'] or 'A test set', 100)}: a scheduled run could not start"
        words, path = "Open schedules and webhooks", f"agents/{quote(data['agent'], safe='')}/schedules"
    return _Announcement(title, facts, (words, f"{site}/{path}") if site else None)


def _figures(run: dict[str, Any]) -> dict[str, str]:
    summary, comparison = run["summary"], run["comparison"]
    facts = {
        "Status": run["status"],
        "Pass rate": _percent(summary["pass_rate"]),
        "Results": f"{summary['passed']:,} of {summary['total']:,} passed",
    }
    for status in ("failed", "error", "pending", "unknown", "skipped", "invalid"):
        if summary[status]:
            facts["Results"] += f", {summary[status]:,} {status}"
    if comparison is None:
        return facts | {"Regressions": "no earlier run to compare with"}
    facts["Pass rate"] += f" (was {_percent(comparison['base_pass_rate'])})"
    facts["Regressions"] = f"{comparison['regressed']:,}"
    if objections := comparison["gate"]["objections"]:
        facts["Against the last run"] = shorten("; ".join(objections), 1000)
    return facts


def _percent(rate: float | None) -> str:
    """Rounded down, so that a run with a failure never shows 100%."""
    return "none" if rate is None else f"{int(round(rate * 10, 6)) / 10:g}%"


def _for_slack(announcement: _Announcement) -> dict[str, Any]:
    def plain(text: str) -> dict[str, Any]:
        return {"type": "plain_text", "text": text, "emoji": False}

    lines = [f"{name}: {value}" for name, value in announcement.facts.items()]
    blocks = [
        {"type": "header", "text": plain(announcement.title)},
        {"type": "section", "text": plain(html.escape("\n".join(lines), quote=False))},
    ]
    # Notifications show this text, in which <!channel> would call everyone.
    text = html.escape("\n".join([announcement.title, *lines]), quote=False)
    if announcement.link:
        words, address = announcement.link
        link = f"<{html.escape(address, quote=False)}|{words}>"
        blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": link}})
        text += f"\n{link}"
    return {"text": text, "mrkdwn": False, "blocks": blocks}


def _card(announcement: _Announcement) -> dict[str, Any]:
    def line(bold: str, plain: str = "", **look: str) -> dict[str, Any]:
        # A TextBlock or a FactSet would read Markdown.
        runs = [{"type": "TextRun", "text": bold, "weight": "Bolder"}]
        runs += [{"type": "TextRun", "text": plain}] if plain else []
        return {"type": "RichTextBlock", "inlines": runs, **look}

    facts = [line(f"{name}: ", value, spacing="Small") for name, value in announcement.facts.items()]
    card: dict[str, Any] = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.4",
        "body": [line(announcement.title), *facts],
    }
    if announcement.link:
        words, address = announcement.link
        card["actions"] = [{"type": "Action.OpenUrl", "title": words, "url": address}]
    return {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
