"""Generating a set, in a browser."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.judges.scripted import fails
from tests.slow_judge import slow_judge
from tests.web.authoring.using import asks, field, fill, press, saved, upload

FAQ = b"# FAQ\n\n## How long is leave?\n\nIt is 25 days.\n\n## Who approves it?\n\nYour manager does.\n"


def test_a_refusal_keeps_the_file_and_then_knowledge_becomes_a_draft(site, page):
    page.goto(f"{site.url}/agents/bot/sets/new?way=generate")
    upload(page, "faq.md", FAQ, "#files")
    page.get_by_label("Cases").select_option("short")
    press(page, "Generate")
    expect(page.get_by_role("alert")).to_contain_text(
        "A judge is needed to write conversations. Set up a judge"
    )
    page.get_by_label("Cases").select_option("")
    fill(page, How_many="5")
    press(page, "Generate")
    expect(page.locator(".remarks")).to_contain_text("2 cases of 5")
    page.get_by_role("link", name="Review the cases").click()
    expect(page.get_by_role("button", name="Mark as reviewed")).to_be_visible()
    assert asks(site) == ["How long is leave?", "Who approves it?"]


def test_an_attached_document_is_used_by_default_and_never_silently_left_out(site, page):
    page.goto(f"{site.url}/agents/bot/sets/new?way=generate")
    expect(page.get_by_role("radio", name="Automatic")).to_be_checked()
    upload(page, "faq.md", FAQ, "#files")
    page.locator("[name=kind][value=quick]").check()
    press(page, "Generate")
    expect(page.get_by_role("alert")).to_contain_text('does not read "faq.md"')
    page.get_by_role("radio", name="Automatic").check()
    press(page, "Generate")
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


@pytest.fixture
def judge(served):
    with slow_judge(served.workspace) as made:
        yield made


def ask_for(page, served, **texts):
    page.goto(f"{served.url}/agents/bot/sets/new?way=generate")
    fill(page, **texts)
    press(page, "Generate")


def test_the_judge_writes_quick_conversations_from_the_agents_description(served, judge, page):
    page.goto(f"{served.url}/agents/bot/sets/new?way=generate")
    page.get_by_label("Cases").select_option("short")
    fill(page, How_many="3")
    press(page, "Generate")
    expect(page.get_by_role("main")).to_contain_text("3 cases")
    assert [len(case.turns) > 1 for case in saved(served).cases] == [True] * 3


def test_a_slow_judge_shows_its_progress_and_goes_on_after_the_page_is_left(served, judge, page):
    ask_for(page, served, How_many="25", Name_of_the_test_set="Pay")
    expect(page.locator("#generation")).to_contain_text("10 of 25 cases")
    page.goto(f"{served.url}/agents/bot")
    expect(page.locator("#generations")).to_contain_text("Pay is being written: 10 of 25 cases")
    judge.let_go.set()
    page.locator("#generations a").click()
    page.get_by_role("link", name="Review the cases").click()
    assert len(asks(served)) == 25
    assert "/generations/" not in served.client.get("/agents/bot").text


def test_stopping_keeps_what_is_written(served, judge, page):
    ask_for(page, served, How_many="25")
    expect(page.locator("#generation")).to_contain_text("10 of 25 cases")
    press(page, "Stop and keep what is written")
    expect(page.locator(".remarks")).to_contain_text("10 cases of 25. The writing was stopped.")
    assert len(asks(served)) == 10


def test_a_judge_that_fails_late_says_why_and_the_choices_are_kept(served, judge, page):
    judge.at_once, judge.answer = 0, fails(401, message="No such key.")
    ask_for(page, served, How_many="25", Name_of_the_test_set="Pay")
    expect(page.locator("#generation")).to_contain_text("0 of 25 cases")
    judge.let_go.set()
    expect(page.get_by_role("alert")).to_contain_text("No case could be generated")
    page.get_by_role("link", name="Try again").click()
    expect(field(page, "How many")).to_have_value("25")
    expect(field(page, "Name of the test set")).to_have_value("Pay")
