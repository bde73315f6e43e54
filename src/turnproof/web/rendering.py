"""Turning templates into responses.

Templates are looked up in `web/templates/`, then in `formats/templates/`. Each gets `request`, `url` and
`href`, and, where a workspace is given, `actor`, `access` and `Action`.
"""

from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse

from turnproof.formats.reports.templating import environment
from turnproof.web.authoring.forms.wording import kind_title
from turnproof.web.messages import for_makers, reply_for_makers, result_for_makers
from turnproof.workspace.access import Action, keeper_of
from turnproof.workspace.workspace import Workspace

_NOTICE = "turnproof_notice"
_REMARK = "remark:"


def url(*segments: object, **query: object) -> str:
    """A path of this app: `url("agents", name, "chat", tag=tag)`. Empty parameters are left out."""
    path = "/" + "/".join(quote(str(segment), safe="") for segment in segments)
    return _with_query(path, query)


def _with_query(path: str, query: dict[str, object]) -> str:
    given = {key: value for key, value in query.items() if value not in (None, "", False)}
    return f"{path}?{urlencode(given)}" if given else path


TEMPLATES = environment("turnproof.web")
TEMPLATES.globals |= {"url": url, "Action": Action, "kind_title": kind_title, "keeper_of": keeper_of}
TEMPLATES.globals |= {each.__name__: each for each in (for_makers, reply_for_makers, result_for_makers)}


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
    response = HTMLResponse(TEMPLATES.get_template(template).render(common | context), status)
    if notice:
        response.delete_cookie(_NOTICE)
    return response


def redirect(address: str, notice: str | None = None, *, is_success: bool = True) -> RedirectResponse:
    """Sends the browser on after a form. The next page shows the notice, once."""
    response = RedirectResponse(address, 303)
    if notice:
        marked = quote(("" if is_success else _REMARK) + notice[:300])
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
