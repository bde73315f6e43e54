"""A stopped run tells a question that was sent from one that was not."""

import os
import threading

import pytest


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot stop a process gently with a signal")
def test_a_question_that_was_sent_is_not_called_unreached(project, endpoint):
    released = threading.Event()
    endpoint.answer = lambda _call: str(released.wait(60))
    project.write("set.yaml", {"cases": [{"ask": ask, "checks": ["not_empty"]} for ask in "ab"]})
    running = project.start("run", "set.yaml", "-c", 1)
    endpoint.wait_for(1)
    running.terminate()
    running.communicate()
    released.set()
    sent, unsent = (project("show", "last", number).out for number in (1, 2))
    assert ("sends its messages again" in sent, "Not reached" in sent) == (True, False)
    assert "Not reached" in unsent
