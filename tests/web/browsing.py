"""Helpers for tests that drive the browser."""

from concurrent.futures import ThreadPoolExecutor

from tests.peers.programs import PEERS

AXE = PEERS / "node_modules" / "axe-core" / "axe.min.js"


def in_thread(function, *arguments, **options):
    """Calls a function where no event loop is running."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments, **options).result()


def accessibility_faults(page):
    """What axe-core finds serious or critical on the page as it stands."""
    page.evaluate(AXE.read_text(encoding="utf-8"))
    found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
    return [
        f"{violation['id']}: {node['html'][:200]} {node['failureSummary']}"
        for violation in found
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
