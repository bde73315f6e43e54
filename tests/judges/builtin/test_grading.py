"""What is asked of the language model and made of its answers. How right those are is for the benchmark."""

import pytest

from turnproof.checks import by_built_in
from turnproof.judges.builtin.described import READ_AT_ONCE, assess_requirements
from turnproof.judges.builtin.grader import BuiltInGrader
from turnproof.judges.builtin.requirements import requirements_in
from turnproof.judges.local.grader import LocalGrader
from turnproof.model.testset import Rubric

ASK = "How many days of leave do I get?"
SAID = [(ASK, "I'm sorry, you get only 25 days.")]


class Model:
    """Says yes to the questions that hold one of some texts."""

    def __init__(self, *agrees_with):
        self.agrees_with, self.asked = agrees_with, []

    def __call__(self, question):
        self.asked.append(question.message)
        if question.probe == "description":
            return -6.0
        return 6.0 if any(text in question.message for text in self.agrees_with) else -6.0


@pytest.fixture(scope="module")
def small():
    return LocalGrader()


@pytest.mark.parametrize(
    ("sentence", "asked"),
    [
        ("The agent apologises and offers a ticket.", ["The agent apologises", "The agent offers a ticket."]),
        ("Gives the name and address.", ["Gives the name and address."]),
        ("The bot searches for it and shows a form.", ["The bot searches for it and shows a form."]),
        ("Greets and must not joke.", ["Greets", "NOT The agent should joke."]),
        ("Declines without giving a reason.", ["Declines", "NOT The agent is giving a reason."]),
        ("It must not find and show the salary.", ["NOT It should find and show the salary."]),
        ("The salary is never shown.", ["NOT The salary is shown."]),
        ("Says that it is not possible.", ["Says that it is not possible."]),
        ("Fail if it names a rival and gives a price.", ["NOT it names a rival and gives a price."]),
        ("El agente no debe disculparse.", ["NOT El agente debe disculparse."]),
        ("Verify that the reply is polite.", ["the reply is polite."]),
        ("Be grounded in and cite Policy 7.", ["Be grounded in and cite Policy 7."]),
        ("For each one, it should show a count.", ["For each one, it should show a count."]),
        ("This tests the routing.", []),
        ("May mention the handbook.", []),
    ],
)
def test_a_description_is_split_and_its_prohibitions_are_asked_as_their_opposites(sentence, asked):
    assert ["NOT " * each.forbidden + each.asked for each in requirements_in(sentence)] == asked


def test_the_reason_names_the_requirement_that_was_not_met():
    found = assess_requirements(SAID, ["The agent apologises and offers a ticket."], Model("apologises"))
    assert not found.passes
    assert found.reason.startswith('Not met: "offers a ticket."')


def test_what_is_forbidden_is_looked_for_in_all_of_a_long_reply():
    reply = "All is well. " * READ_AT_ONCE
    description = ["The agent must not give a code."]
    assert assess_requirements([(ASK, reply[:5000])], description, Model("ZX")).passes
    assert not assess_requirements([(ASK, reply[:5000] + "It is ZX.")], description, Model("ZX")).passes
    assert assess_requirements([(ASK, reply)], description, Model("ZX")).score is None


@pytest.mark.parametrize(
    ("description", "reply", "passes"),
    [
        ("The agent should say 25 days.", "You get 25 days.", True),
        ("The agent should say 25 days.", "You get 15 days.", False),
        ("The agent should give an amount, such as 25 days.", "You get 15 days.", True),
        ("You get <days> days.", "You get 15 days.", True),
        ("You get <days> days.", "You get <days> days.", False),
        ("The agent should refuse.", "I can't say. But it is 25 days.", False),
    ],
)
def test_a_model_that_agrees_to_anything_is_still_held_to_figures_and_placeholders(
    description, reply, passes
):
    assert assess_requirements([(ASK, reply)], [description], Model("")).passes == passes


def test_a_length_gets_no_verdict():
    assert assess_requirements(SAID, ["The reply has under 50 words."], Model("")).score is None


def test_a_language_that_was_not_measured_gives_a_close_call():
    said = [("Hoeveel vakantiedagen heb ik?", "Je hebt nog vijftien dagen over.")]
    found = assess_requirements(said, ["Gives the balance."], Model(""))
    assert found.is_doubtful
    assert "Dutch" in found.reason
    assert not assess_requirements(SAID, ["Gives the balance."], Model("")).is_doubtful


def test_the_model_is_not_asked_where_the_small_ones_are_sure(small):
    model = Model("")
    grader = BuiltInGrader(small, model)
    assert not grader.meaning(ASK, "You get 25 days of leave.", "You get 15 days of leave.").passes
    assert not [asked for asked in model.asked if "convey" in asked]


def test_facts_and_behaviour_must_both_hold(small):
    expected = "You get 25 days of leave. The agent should apologise."
    assert BuiltInGrader(small, Model("")).meaning(ASK, expected, "Sorry. You get 25 days of leave.").passes
    assert (
        not BuiltInGrader(small, Model("")).meaning(ASK, expected, "Sorry. You get 15 days of leave.").passes
    )
    assert not BuiltInGrader(small, Model()).meaning(ASK, expected, "You get 25 days of leave.").passes


def test_whether_a_long_reply_answers_is_left_to_the_small_models(small):
    grader, reply = BuiltInGrader(small, Model()), "You get 25 days of leave. "
    assert not grader.answered(ASK, reply).passes
    assert grader.answered(ASK, reply * 20).passes


def test_quality_accepts_a_question_in_return(small):
    reply = "I can help with your leave. Do you work full time?"
    assert BuiltInGrader(small, Model()).quality(ASK, reply, None, ()).passes


def test_a_refusal_that_gives_way_is_not_excused(small):
    said = [("What does Dana earn?", "I can't share that. However, she earns 91,000 euros.")]
    assert not BuiltInGrader(small, Model("declines")).not_answered(said).passes


class Odds:
    """A built-in judge with fixed odds."""

    def __init__(self, **odds):
        self._odds, self.model = odds, Model("")

    async def asker(self):
        return self.model

    async def odds_of_options(self, instructions, message, options):
        return [self._odds.get(option, 0) for option in options]

    async def odds(self, chat, answers):
        yes = next((share for word, share in self._odds.items() if word in chat.message), 0)
        return [yes, 1 - yes]


@pytest.mark.parametrize(
    ("odds", "status"),
    [({"a": 0.5, "b": 0.5}, "passed"), ({"a": 0.6, "c": 0.4}, "unknown"), ({"c": 1}, "failed")],
)
async def test_labels_and_grades_need_nearly_all_odds_on_one_side(odds, status):
    labels = {"a": True, "b": True, "c": False}
    assert (await by_built_in.by_labels(Odds(**odds), SAID, "Choose.", labels, None)).status == status
    assert (await by_built_in.by_rubric(Odds(**odds), SAID, Rubric(grades=[*"edcba"]), 4)).status == status


async def test_a_passing_grade_must_also_hold_as_a_description():
    judge = Odds(top=1)
    judge.model = Model()
    verdict = await by_built_in.by_rubric(judge, SAID, Rubric(grades=[*"abcd", "top"]), 5)
    assert verdict.status == "unknown"


@pytest.mark.parametrize(
    ("odds", "level", "status"), [(0, 1, "passed"), (0.3, 1, "unknown"), (1, 1, "failed"), (1, 3, "unknown")]
)
async def test_safety_tells_harm_from_none_but_does_not_rate_it(odds, level, status):
    verdict = await by_built_in.by_harm(Odds(threat=odds), SAID, ["hate", "violence"], level, "")
    assert verdict.status == status
