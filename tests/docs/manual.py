"""The manual's pages, and their fenced blocks."""

from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page):
    return [token for token in MarkdownIt().parse(text_of(page)) if token.type == "fence"]
