"""Addresses as Azure's and Foundry's portals show them, for the judge and for OpenAI-compatible agents."""

import re

from yarl import URL

_HOST = re.compile(r"\.(?:openai|cognitiveservices|services\.ai|api\.cognitive)\.(?:azure|microsoft)\.\w+$")
_PROJECT = re.compile(r"/api/projects/[^/]+")


def is_foundry_project(url: URL) -> bool:
    """Whether an address is that of a Foundry project, or under one."""
    return bool(_PROJECT.match(url.path))


def api_root(url: URL) -> URL:
    """The address to which /chat/completions or /responses is added.

    The portals show a resource's bare endpoint, a project's, or the whole address of one of the two APIs.
    """
    path = url.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
    stem = path.removesuffix("/openai")
    if _PROJECT.fullmatch(stem):
        # The v1 API refuses the dated versions.
        url, path = url.without_query_params("api-version"), f"{stem}/openai/v1"
    elif not stem and "api-version" not in url.query and _HOST.search(url.host or ""):
        path = "/openai/v1"
    return url.with_path(path, keep_query=True)
