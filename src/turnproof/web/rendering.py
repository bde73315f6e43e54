"""Turning templates into responses.

Templates are looked up in `web/templates/`, then in `formats/templates/`. Each gets `request`, `url` and
`href`, and, where a workspace is given, `actor`, `access` and `Action`.

A message that carries advice (`model/advice.py`) is printed without its commands, with the forms' labels for
its settings, and with a link to the page that mends it. Where a link cannot go, or the message is to be cut
or joined to other text, use the filter `in_words`.
"""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, cast
from urllib.parse import quote, unquote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from markupsafe import Markup, escape

from turnproof.agents.base import traits_of_kind
from turnproof.formats.reports.templating import environment
from turnproof.model.advice import Advice, Advised, Page
from turnproof.model.run import Run
from turnproof.web.authoring.forms.wording import kind_title, labelled
from turnproof.workspace.access import Action, keeper_of
from turnproof.workspace.workspace import Workspace

_NOTICE = "turnproof_notice"
_REMARK = "remark:"
_PAGES: dict[Page, tuple[str, str]] = {
    "agent": ("Open the agent's settings", "/agents"),
    "connect": ("Connect an agent", "/connect"),
    "judge": ("Open the judge's settings", "/settings#judge"),
    "profiles": ("Open profiles and sign-in", "/settings#profiles"),
    "rubrics": ("Open shared rubrics", "/settings#rubrics"),
    "hosts": ("Open allowed hosts", "/admin/hosts"),
    "runs": ("Open the list of runs", "/runs"),
}
# Messages are printed deep inside imported macros, which do not see the page's variables.
_AGENT: ContextVar[str | None] = ContextVar("agent", default=None)


def url(*segments: object, **query: object) -> str:
    """A path of this app: `url("agents", name, "chat", tag=tag)`. Empty parameters are left out."""
    path = "/" + "/".join(quote(str(segment), safe="") for segment in segments)
    return _with_query(path, query)


def _with_query(path: str, query: dict[str, object]) -> str:
    given = {key: value for key, value in query.items() if value not in (None, "", False)}
    return f"{path}?{urlencode(given)}" if given else path


def in_words(message: str) -> str:
    """A message for someone who has no terminal: its advice has labels for keys, and no commands."""
    if not isinstance(message, Advised):
        return message
    return "".join(part if isinstance(part, str) else labelled(part.text) for part in message.parts())


def _link_to(page: Page) -> Markup:
    title, address = _PAGES[page]
    if page == "agent" and (agent := _AGENT.get()):
        address = url("agents", agent, "settings")
    return Markup(' <a class="advice" href="{}">{}</a>').format(address, title)


def _printed(value: object) -> object:
    """What a template prints for a value."""
    if not isinstance(value, Advised):
        return value
    pages = dict.fromkeys(part.page for part in value.parts() if isinstance(part, Advice) and part.page)
    return escape(in_words(value)) + Markup(" ·").join(map(_link_to, pages))


def _agent_of(request: Request, context: dict[str, Any]) -> str | None:
    """The agent that a page is about."""
    if request.scope["path"].startswith("/agents/"):
        return request.path_params.get("name")
    if run := context.get("run"):
        return cast(Run, run).agent
    return context.get("agent_name")


TEMPLATES = environment("turnproof.web")
TEMPLATES.finalize = _printed
TEMPLATES.filters["in_words"] = in_words
TEMPLATES.globals |= {"url": url, "Action": Action, "kind_title": kind_title, "keeper_of": keeper_of}
TEMPLATES.globals |= {"in_words": in_words, "traits_of_kind": traits_of_kind}


def render(
    request: Request, workspace: Workspace | None, template: str, /, *, status: int = 200, **context: Any
) -> HTMLResponse:
    """A page, or a fragment of one. There is no workspace where nobody is signed in."""

    def href(**changes: object) -> str:
        """This page's address with some parameters changed. Any change leads back to the first page."""
        return _with_query(quote(request.scope["path"]), {**request.query_params, "page": None, **changes})

    # A fetch in the background must not use up the notice that the next page is to show.
    opens_page = request.headers.get("sec-fetch-mode", "navigate") == "navigate"
    notice = unquote(request.cookies.get(_NOTICE, "")) if opens_page else ""
    common = {
        "request": request,
        "href": href,
        "flash": notice.removeprefix(_REMARK),
        "flash_kind": "info" if notice.startswith(_REMARK) else "success",
        "actor": workspace and workspace.actor,
        "access": workspace and workspace.access,
    }
    with _AGENT.set(_agent_of(request, context)):
        response = HTMLResponse(TEMPLATES.get_template(template).render(common | context), status)
    if notice:
        response.delete_cookie(_NOTICE)
    return response


def redirect(address: str, notice: str | None = None, *, is_success: bool = True) -> RedirectResponse:
    """Sends the browser on after a form. The next page shows the notice, once."""
    response = RedirectResponse(address, 303)
    if notice:
        marked = quote(("" if is_success else _REMARK) + in_words(notice)[:300])
        response.set_cookie(_NOTICE, marked, max_age=30, httponly=True, samesite="strict")
    return response


@dataclass(frozen=True, slots=True)
class Paging:
    """One page of a list. Pages count from 1."""

    page: int
    size: int
    total: int = 0

    @property
    def offset(self) -> int:
        """How many items come before it."""
        return (self.page - 1) * self.size

    @property
    def pages(self) -> int:
        """How many pages the list has."""
        return max(1, -(-self.total // self.size))
