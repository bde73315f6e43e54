import re

import pytest
from typer.main import get_command

from scripts.command_reference import PAGE, reference
from tests.docs.manual import PAGES, text_of
from turnproof.cli.main import app


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_option_that_is_mentioned_exists(page):
    for line in re.findall(r"(?:^|`)turnproof ([a-z][^`#\n]*)", text_of(page), re.M):
        command, words = get_command(app), line.split()
        while hasattr(command, "commands") and words and words[0][0].islower():
            command = command.commands[words.pop(0)]
        known = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
        assert set(re.findall(r"(?<![\w-])--[a-z][\w-]*", line)) <= {*known, "--help"}, line


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in text_of(PAGES[0])] == []


def test_the_command_reference_is_current():
    assert text_of(PAGE) == reference(), "run: python scripts/command_reference.py"
