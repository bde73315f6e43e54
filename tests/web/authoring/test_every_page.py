"""Each authoring page, empty and full, for a screen reader and on a phone."""

import pytest

from tests.web.authoring.test_editor import EVERYTHING
from tests.web.authoring.using import add_check, make_set, press, unfold, upload
from tests.web.browsing import accessibility_faults, scrolls_sideways
from turnproof.workspace.setup.setups import add_setup


def tour(page, site):
    """Yields at each state."""

    def visit(*paths):
        for path in paths:
            assert page.goto(site.url + path).ok
            yield

    new = "/agents/bot/sets/new"
    yield from visit("/agents", "/settings")
    add_setup(site.workspace, "agents", "bot", {"kind": "demo", "description": "Long " * 50})
    add_setup(site.workspace, "profiles", "reader", {"kind": "token", "token": "a-long-token"})
    empty, full = make_set(site, []), make_set(site, [{"id": "one", **EVERYTHING}, "W" * 300], draft=True)
    yield from visit("/agents", "/settings", "/connect", "/settings/rubrics", "/connect?kind=copilot-studio")
    press(page, "Save")
    yield
    yield from visit(f"{new}?way=chat", f"{new}?way=hand", f"{new}?way=generate", new)
    upload(page, "set.csv", b"Question,Expected response,Other\nHello,Hi,1\n")
    unfold(page, "Columns and format")
    yield
    yield from visit("/grade")
    upload(page, "replies.csv", b"Question,Reply\nHello,Hi\n")
    add_check(page, "contains")
    yield
    yield from visit("/agents/bot/chat")
    press(page, "I need a new laptop")
    yield
    yield from visit(f"{new}?way=chat", f"/sets/{empty.id}")
    yield from visit(*(f"/sets/{full.id}{end}" for end in ("", "/versions", "/settings", "?case=one")))
    press(page, "Add check")
    yield


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 390)])
def test_no_page_has_a_serious_fault_or_scrolls_sideways(served, page, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 900})
    for _ in tour(page, served):
        assert (accessibility_faults(page), scrolls_sideways(page)) == ([], False), page.url
