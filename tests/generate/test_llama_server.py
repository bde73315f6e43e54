"""A real server with a tiny model. It proves the forms; the model is too small to prove the prompts."""

import pytest

from tests.judges.test_llama_server import llama  # noqa: F401
from turnproof.generate import prompts
from turnproof.generate.slots import Brief
from turnproof.generate.writer import Writer
from turnproof.judges.judges import Judges
from turnproof.model.testset import Case


@pytest.mark.parametrize(
    ("task", "material"),
    [
        (prompts.KNOWLEDGE, {"passage": "Full-time staff get 25 days of leave a year."}),
        (prompts.QUICK, {"description": "Answers questions about leave."}),
    ],
)
async def test_a_real_server_takes_the_forms_and_answers_in_them(llama, task, material):  # noqa: F811
    settings, notes = llama.settings(), []
    settings.parameters |= {"seed": 1, "temperature": 0}
    async with Judges(settings) as judges:
        writer = Writer(judges.llm, None, notes)
        await writer.write(Brief((0, 0), "leave", task, material, lambda turns: Case(turns=turns)), 1)
    assert writer.answers == 1 and not [note for note in notes if note.kind == "failed"], notes
