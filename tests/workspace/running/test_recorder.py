import time

import turnproof
from turnproof.workspace.running import recorder


def test_the_last_results_of_a_run_do_not_wait_for_a_full_group(project, monkeypatch):
    monkeypatch.setattr(recorder, "_LINGER_SECONDS", 60)
    started = time.monotonic()
    results = turnproof.run([{"ask": "a", "checks": ["not_empty"]}], lambda ask: ask, concurrency=8)
    assert results.summary.passed == 1
    assert time.monotonic() - started < 30
