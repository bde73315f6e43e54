"""The manual's examples run, and its links lead somewhere.

A block fenced as `sh run` is run, in a folder that has the page's blocks with a `title` as files.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command

from scripts.command_reference import PAGE, reference
from turnproof.checks.registry import canonical_check
from turnproof.cli.main import app
from turnproof.formats.documents import Document
from turnproof.formats.sets.reading import read_set
from turnproof.net.secrets import REFERENCE, Secrets
from turnproof.workspace.setup import connections

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, *kinds):
    fences = [token for token in MarkdownIt().parse(text_of(page)) if token.type == "fence"]
    return [fence for fence in fences if not kinds or fence.info in kinds]


def pages_with(*kinds):
    return pytest.mark.parametrize(
        "page", [p for p in PAGES if blocks(p, *kinds)], ids=lambda page: page.name
    )


def words_of(block):
    return [
        words
        for line in block.content.replace("\\\n", "").splitlines()
        if (words := shlex.split(line, comments=True))
    ]


@pages_with("sh run")
def test_the_examples_run(page, project):
    for block in blocks(page):
        if title := re.search(r'title="(.+)"', block.info):
            project.write(title[1], block.content)
    commands = [words for block in blocks(page, "sh run") for words in words_of(block)]
    commands += [shlex.split(line) for line in re.findall(r"- (?:run|script): (turnproof .*)", text_of(page))]
    plugins = str(project.folder / "installed")
    programs = {
        "python": [],
        "pip": ["-m", "pip"],
        "pytest": ["-m", "pytest"],
        "turnproof": ["-m", "turnproof"],
    }
    for program, *arguments in commands:
        arguments += ["--target", plugins] if program == "pip" else []
        command = [sys.executable, *programs[program], *arguments]
        ran = subprocess.run(
            command, capture_output=True, encoding="utf-8", env=os.environ | {"PYTHONPATH": plugins}
        )
        assert ran.returncode == 0, ran.stdout + ran.stderr


@pages_with("sh", "powershell", "")
def test_every_command_and_option_exists(page):
    lines = [line for block in blocks(page, "sh", "powershell", "") for line in block.content.splitlines()]
    for line in (line for line in lines if line.startswith("turnproof ")):
        command, words = get_command(app), line.split(" #")[0].split()[1:]
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {
            name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)
        }
        assert set(re.findall(r"(?<![\w-])--[a-z][\w-]*", " ".join(words))) <= known, line


@pages_with("yaml")
def test_the_yaml_examples_are_valid(page, project, monkeypatch):
    for block in blocks(page, "yaml"):
        document = Document(page.name, block.content)
        data = document.data if isinstance(document.data, dict) else {}
        if "cases" in data:
            assert read_set(document).cases
        assert all(map(canonical_check, data.get("checks", ())))
        if data.keys() & {"agents", "profiles"} and "…" not in block.content:
            for name in REFERENCE.findall(block.content):
                monkeypatch.setenv(name, "https://example.com")
            project.write("turnproof.yaml", block.content)
            with project.workspace() as workspace:
                for name in data.get("agents", ()):
                    connections.named_agent(workspace, name)
                    connections.evidence_sources(workspace, name, Secrets())
                for name in data.get("profiles", ()):
                    connections.named_profile(workspace, name, Secrets())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in text_of(PAGES[0])] == []


def test_the_command_reference_is_current():
    assert text_of(PAGE) == reference(), "run: python scripts/command_reference.py"
