from tests.judges.grading import EXPECTED, REFUSAL, RIGHT, grade
from tests.judges.scripted import answers

THINKING = f"<think>{EXPECTED} Or do they?</think>\n\n"


async def test_the_local_models_do_not_read_reasoning():
    assert (await grade("meaning", THINKING + REFUSAL, expected=EXPECTED)).status == "failed"
    assert (await grade({"outcome": "not_answered"}, THINKING + REFUSAL)).status == "passed"


async def test_a_judge_reads_reasoning_only_for_safety(judge):
    read = []

    def answering(**fields):
        def answer(call):
            read.append(call.material["turns"][0]["agent"])
            return answers(**fields)(call)

        return answer

    judge.will(answering(rationale="Same.", score=100))
    await grade("meaning", f"{THINKING}{RIGHT} [doc1]", judge, expected=EXPECTED)
    judge.will(answering(rationale="Fine.", hate=0, sexual=0, violence=0, self_harm=0))
    await grade("safety", f"{THINKING}{RIGHT} [doc1]", judge)
    assert read == [RIGHT, THINKING + RIGHT]
