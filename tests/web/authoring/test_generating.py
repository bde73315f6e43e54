"""Generating a set, in a browser."""

import shutil

from anyio.from_thread import start_blocking_portal
from playwright.sync_api import expect

from tests.generate.conftest import Author
from tests.judges.scripted import scripted_judge
from tests.web.authoring.using import asks, fill, press, saved, upload
from turnproof.workspace.setup.agents import add_setup

FAQ = b"# FAQ\n\n## How long is leave?\n\nIt is 25 days.\n\n## Who approves it?\n\nYour manager does.\n"


def test_a_refusal_keeps_the_file_and_then_knowledge_becomes_a_draft(site, page):
    page.goto(f"{site.url}/agents/bot/sets/new?way=generate")
    upload(page, "faq.md", FAQ, "#files")
    page.get_by_label("Cases").select_option("short")
    press(page, "Generate")
    expect(page.get_by_role("alert")).to_contain_text("A judge is needed to write conversations. Set one up")
    page.get_by_label("Cases").select_option("")
    fill(page, How_many="5")
    press(page, "Generate")
    expect(page.locator(".remarks")).to_contain_text("2 cases of 5")
    page.get_by_role("link", name="Review the cases").click()
    expect(page.get_by_role("button", name="Mark as reviewed")).to_be_visible()
    assert asks(site) == ["How long is leave?", "Who approves it?"]


def test_topics_come_from_a_zip_of_a_real_agents_folder(site, page, shared, tmp_path):
    packed = shutil.make_archive(tmp_path / "agent", "zip", shared / "data/agents", "educoach")
    page.goto(f"{site.url}/agents/bot/sets/new?way=generate")
    page.get_by_role("radio", name="Topics").check()
    page.set_input_files("#files", packed)
    fill(page, How_many="4", Name_of_the_test_set="Routing")
    press(page, "Generate")
    draft = saved(site)
    assert (draft.name, draft.draft, len(draft.cases)) == ("Routing", True, 4)


def test_the_judge_writes_quick_conversations_from_the_agents_description(served, page):
    add_setup(served.workspace, "agents", "bot", {"kind": "demo", "description": "Helps with pay."})
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(scripted_judge()) as judge:
        judge.will(Author())
        add_setup(served.workspace, "judge", "judge", {"base_url": f"{judge.url}/v1", "model": "scripted"})
        page.goto(f"{served.url}/agents/bot/sets/new?way=generate")
        page.get_by_label("Cases").select_option("short")
        fill(page, How_many="3")
        press(page, "Generate")
    assert [len(case.turns) > 1 for case in saved(served).cases] == [True] * 3
