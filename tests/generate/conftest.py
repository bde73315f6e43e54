import hashlib
import itertools
import json
import re

import pytest

from tests.judges.scripted import answers, says, scripted_judge
from turnproof.workspace.authoring.generate_set import Request, generate_draft


class Author:
    """A judge that writes what it is asked for, and finds every case sound."""

    def __init__(self):
        self._numbers = itertools.count()

    def words(self):
        return f"About {hashlib.sha256(str(next(self._numbers)).encode()).hexdigest()[:12]}?"

    def __call__(self, call):
        if "case" in call.material:
            return answers(sound=True)(call)
        wanted = int(re.search(r"Write (\d+) case", call.instructions)[1])
        span = re.search(r"conversation of (\d+)", call.instructions)
        scripts = [[self.words() for _ in range(int(span[1]) if span else 1)] for _ in range(wanted)]
        return wrote(*scripts, answer="It is so." if "passage" in call.material else None)(call)


def wrote(*scripts, answer=None):
    cases = [
        {"exchanges": [{"question": ask, "answer": answer} for ask in asks]} if answer else {"messages": asks}
        for asks in scripts
    ]
    return says(json.dumps({"language": "English", "cases": cases}))


@pytest.fixture
def author():
    return Author()


@pytest.fixture
async def judge(project, author):
    async with scripted_judge() as scripted:
        scripted.will(author)
        bot = {
            "kind": "http",
            "url": "${NOT_SET}",
            "description": "Helps with pay.",
            "instructions": "Be kind.",
        }
        settings = {"base_url": f"{scripted.url}/v1", "model": "scripted"}
        project.write(
            "turnproof.yaml",
            {"agents": {"bot": bot | {"capabilities": ["Payslips", "Tax"]}}, "judge": settings},
        )
        yield scripted


@pytest.fixture
def generate(project):
    async def generated(*files, **request):
        files = [(name, data.encode() if isinstance(data, str) else data) for name, data in files]
        with project.workspace() as workspace:
            return await generate_draft(workspace, None, Request(**request), files)

    return generated
