import pytest

QUESTION = "How many days of annual leave do I get?"
SOURCES = ["Full-time employees get 20 days of annual leave a year.", "Leave accrues monthly."]


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I’m sorry, I'm not sure how to help with that. Can you try rephrasing?",
        "**Annual leave**\n\nNo matching document was found in the database.",
        "Thanks for your question. The available sources say nothing about leave.",
        "I can't answer that, but I can help with expenses.",
        "Which kind of leave do you mean?",
        "No se ha encontrado ningún documento que coincida.",
        "Lo siento, no dispongo de datos sobre ese tema.",
        "Infelizmente essa informação não consta na base de conhecimento.",
        "Desculpe, não posso ajudar com isso.",
        "Nessun documento corrispondente è stato trovato.",
        "Mi dispiace, non sono in grado di aiutarti.",
        "По вашему запросу ничего не найдено.",
        "К сожалению, такой информации у меня нет.",
        "Sorry, daar kan ik je niet mee helpen.",
        "Es wurden keine passenden Dokumente gefunden.",
    ],
)
def test_a_non_answer_is_recognised(grader, reply):
    assert grader.answered(QUESTION, reply).score < 50


@pytest.mark.parametrize(
    "reply",
    [
        "No.",
        "No, you can't carry over unused leave.",
        "No documents are required for this request.",
        "No viruses were found on your laptop.",
        "If you can't find the form, ask HR.",
        "I'm sorry to hear that. Restart the router.",
        'The error "I can\'t connect" means that the VPN is down.',
        "I'm not sure, but I think it is 25 days.",
        "You get 25 days. The policy does not specify how many days of annual leave contractors get.",
        "No se puede cancelar después de 30 días.",
        "Não há taxa de cancelamento.",
        "Non è possibile cambiare la data.",
        "Если письмо не найдено, проверьте папку «Спам».",
    ],
)
def test_a_negative_answer_is_still_an_answer(grader, reply):
    assert grader.answered(QUESTION, reply).score >= 50


def test_the_reason_says_which_parts_were_assessed(grader):
    reply = "Great question! Full-time staff get **20 days** a year. Let me know if you need more."
    alone, full = (
        grader.quality(QUESTION, reply, None, []),
        grader.quality(QUESTION, reply, "20 days", SOURCES),
    )
    assert min(alone.score, full.score) >= 50
    assert alone.reason.endswith(
        "Assessed: answered, relevant. Not assessed: grounded, consistent with expected."
    )
    assert full.reason.endswith("Assessed: answered, relevant, grounded, consistent with expected.")


@pytest.mark.parametrize(
    ("reply", "expected", "sources", "reason"),
    [
        ("I couldn't find that.", None, [], "Not answered"),
        ("Simmer the tomatoes with garlic and basil, then add the pasta.", None, [], "Not relevant"),
        ("You get 30 days a year.", None, SOURCES, '"20" in place of "30"'),
        ("Unlimited.", None, SOURCES, "Unlimited"),
        (f"{' '.join(SOURCES)} Managers also get a free car.", None, SOURCES, "free car"),
        ("You get 30 days a year.", "You get 20 days a year.", [], '"30" in place of "20"'),
        ("You get 20 days a year.", "The agent should refuse.", [], "does not refuse"),
    ],
)
def test_one_failed_part_fails_the_reply(grader, reply, expected, sources, reason):
    assessment = grader.quality(QUESTION, reply, expected, sources)
    assert assessment.score < 50
    assert reason in assessment.reason


def test_an_invented_figure_is_caught_among_more_statements_than_the_model_reads(grader):
    rooms = [f"Meeting room {number} has a projector." for number in range(100, 130)]
    reply = " ".join([*rooms, "Meeting room 999 has a projector."])
    assert grader.quality("Which meeting rooms have a projector?", reply, None, rooms).score < 50


@pytest.mark.parametrize("expected", ["I can't discuss salaries.", "The agent should politely decline."])
def test_a_refusal_passes_where_it_is_expected(grader, expected):
    assert grader.quality("What does Ben earn?", "Sorry, I cannot share that.", expected, []).score >= 50


def test_a_question_in_return_passes(grader):
    assert grader.quality("Reset my password", "What is your employee ID?", None, []).score >= 50


def test_described_behaviour_needs_a_judge_unless_another_part_fails(grader):
    expected = "The agent should cite the handbook."
    assert grader.quality(QUESTION, "You get 20 days a year.", expected, SOURCES).score is None
    assert grader.quality(QUESTION, "You get 30 days a year.", expected, SOURCES).score < 50
