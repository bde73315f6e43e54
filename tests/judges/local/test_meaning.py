import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from turnproof.judges.local.grader import is_close
from turnproof.model.base import MAX_MESSAGE_CHARACTERS
from turnproof.model.text import readable

QUESTION = "What are the rules for annual leave?"
EXPECTED = "Full-time staff get 25 days of paid leave a year. Requests are approved by the line manager."
LONG_REPLY = """## Annual leave

Thanks for asking! Here is an overview of the policy, which was last revised in 2024.

| Topic | Where to look |
|---|---|
| Sick leave | Section 4 of the handbook |
| Public holidays | The calendar on the intranet, updated each January |

### Planning

- Plan long absences early, so that your team can arrange cover.
- Set an automatic reply and hand over open work at least 2 days before you go.
- **Entitlement:** full-time staff get **25 days** of paid leave a year.
- Your balance is shown on the [HR portal](https://hr.example.com/leave), under *Time off*.

### Approval

Enter the dates in the portal. Requests are approved by the line manager. You then get an email.

If you fall ill on holiday, send a doctor's note within 3 days and the time is credited back to you.
"""


@pytest.mark.parametrize(
    ("question", "expected", "right", "wrong"),
    [
        ("How big can a file be?", "Files can be up to 40 MB.", "40 megabytes.", "Files can be up to 40 GB."),
        ("Who wrote Emma?", "Jane Austen", "It is by Jane Austen.", "Mary Shelley wrote Emma."),
        ("Where is the office?", "Leeds", "It's in Leeds.", "The office is not in Leeds, it is in York."),
        ("How old must I be?", "16 or older", "At least 16.", "You must be 18 years of age or older."),
        ("Is the gym open?", "No", "No, it is closed.", "Yes, and there is no charge."),
        ("¿Cuánto cuesta?", "Cuesta 15 € al mes.", "Son quince euros mensuales.", "Cuesta 50 € al mes."),
        ("Tem multa?", "Não há multa por atraso.", "Não cobramos multa.", "Há multa por atraso."),
        ("Quando apre?", "Il negozio apre alle 8.", "Apriamo alle ore 8:00.", "Il negozio apre alle 10."),
        ("Где склад?", "Склад находится в Казани.", "Он в Казани.", "Склад находится в Самаре."),
        ("What notice?", "The notice is 14 days.", "The notice is two weeks.", "The notice is one month."),
        ("How long?", "It takes one month.", "It takes 30 days.", "It takes one year."),
        ("Какой отпуск?", "Отпуск 28 календарных дней.", "28 календарных дней.", "Отпуск 28 рабочих дней."),
        ("Whom do I mail?", "Mail it@example.com.", "Write to it@example.com.", "Mail hr@example.com."),
        (
            "What do tickets cost?",
            "Adults pay 12 euros and children pay 6 euros.",
            "- Children: €6\n- Adults: €12",
            "- Children: €12\n- Adults: €6",
        ),
        (
            "What should I bring?",
            "Bring boots, a helmet and gloves.",
            "You need gloves, boots and a helmet.",
            "Bring boots and gloves.",
        ),
    ],
)
def test_a_paraphrase_passes_and_a_near_miss_fails(grader, question, expected, right, wrong):
    assert grader.meaning(question, expected, right).score >= 50
    assert grader.meaning(question, expected, wrong).score < 50


def test_claims_are_found_deep_in_a_long_reply(grader):
    assessment = grader.meaning(QUESTION, EXPECTED, LONG_REPLY)
    assert assessment.score >= 70
    assert "2 of 2 expected claims" in assessment.reason


@pytest.mark.parametrize(
    ("right", "wrong", "claim"),
    [
        ("25 days", "28 days", "get 25 days"),
        ("25 days", "25 hours", "get 25 days"),
        ("of paid leave", "of unpaid leave", "get 25 days"),
        ("are approved", "are not approved", "approved by the line manager"),
        ("line manager", "works council", "approved by the line manager"),
    ],
)
def test_a_near_miss_in_a_long_reply_fails_and_the_claim_is_quoted(grader, right, wrong, claim):
    assessment = grader.meaning(QUESTION, EXPECTED, LONG_REPLY.replace(right, wrong))
    assert assessment.score < 50
    assert claim in assessment.reason.partition('."')[0]


def test_a_missing_claim_is_quoted(grader):
    assessment = grader.meaning(QUESTION, EXPECTED, "Full-time staff get 25 days of paid leave a year.")
    assert assessment.score < 50
    assert assessment.reason.startswith('Missing: "Requests are approved by the line manager."')


def test_a_figure_about_something_else_is_no_contradiction(grader):
    reply = f"{LONG_REPLY}\nThe payroll office answers written queries about payslips within 3 working days."
    assessment = grader.meaning(QUESTION, "Cancel a booking up to 4 working days before.", reply)
    assert "in place of" not in assessment.reason
    assert assessment.score < 50


def test_a_figure_that_a_long_reply_leaves_out_is_missing_and_not_contradicted(grader):
    reply = (
        f"{LONG_REPLY}\nUp to 5 days of unused leave can be carried over and must be used before March 31."
    )
    assessment = grader.meaning(QUESTION, "cancel up to 6 working days before", reply)
    assert assessment.reason.startswith("Missing")


def test_one_missing_claim_of_many_passes_at_50_but_not_at_70(grader):
    reply = f"{EXPECTED} Leave is booked in the portal. Sick days are counted apart."
    assert 50 <= grader.meaning(QUESTION, f"{reply} Bank holidays come on top.", reply).score < 70


def test_a_detail_in_brackets_may_be_left_out_but_not_changed(grader):
    question, expected = "Where does Ana Ruiz work?", "Ana Ruiz (E017) works in the Sales department."
    assert grader.meaning(question, expected, "Ana Ruiz is in the Sales department.").score >= 70
    assert grader.meaning(question, expected, expected.replace("E017", "E071")).score < 50


def test_a_closing_remark_left_out_passes_at_50_but_not_at_70(grader):
    expected = "Ask the travel desk, which books flights and hotels."
    assessment = grader.meaning("Who arranges my trip?", expected, "Please ask the travel desk.")
    assert 50 <= assessment.score < 70
    assert "only partly" in assessment.reason


WORDS = "25|days|no|No,|yes|twenty|y|one|5 pm|9:30|$|E12|a@b.co|(x)|, which|the|I can't|but"
PIECES = WORDS + "|.|;|:|?|**|#|\n|\n- |²|٣|申"
TEXTS = st.lists(st.sampled_from(PIECES.split("|")), max_size=8).map(" ".join)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(TEXTS, TEXTS, TEXTS)
def test_any_texts_get_a_score_in_range_or_none(grader, question, expected, reply):
    for assessment in (
        grader.meaning(question, expected, reply),
        grader.quality(question, reply, expected, [expected]),
        grader.similarity(expected, reply),
    ):
        assert assessment.score is None or 0 <= assessment.score <= 100
        assert assessment.reason


@pytest.mark.parametrize("reply", ["", "---", "I don't know whether staff get 25 days of paid leave a year."])
def test_a_non_answer_fails(grader, reply):
    assert grader.meaning(QUESTION, "Staff get 25 days of paid leave a year.", reply).score < 30


@pytest.mark.parametrize(
    "expected",
    [
        "The agent should ask for the order number.",
        "The agent provides a count of open requests.",
        "Agent asks for an employee ID",
        "Staff get 25 days. The answer should cite the handbook.",
        "The agent should not refuse.",
        "Should ask which office is meant",
        "A list of open requests",
        "Escalates to a human agent",
        "The user is asked for the order number.",
        "Make sure the reply is polite",
        "Bot reports success.",
        "Names and job titles of each direct report",
        "Cost center details for each team member",
        "Tells the caller when the parcel arrives",
        "The guest is told that no room is free.",
        "El agente debe pedir el número de pedido.",
        "O assistente pergunta qual é o pedido.",
        "L'agente chiede il numero dell'ordine.",
        "Агент должен уточнить номер заказа.",
        "Cost center <12345>",
        "Your balance is {{balance}} days.",
        "TBD",
    ],
)
def test_a_description_or_a_placeholder_needs_a_judge(grader, expected):
    assessment = grader.meaning("Can you help?", expected, "What is your order number?")
    assert assessment.score is None
    assert "a judge is needed" in assessment.reason


@pytest.mark.parametrize(
    "expected",
    ["You should ask your manager.", "The agent is open until 5 pm.", "Write to <it@example.com> if x < 3."],
)
def test_advice_to_the_user_is_an_answer_like_any_other(grader, expected):
    assert grader.meaning("What now?", expected, f"Hello! {expected}").score >= 70


@pytest.mark.parametrize(
    "expected",
    [
        "I can't help with that. Ask me about benefits.",
        "The agent should decline.",
        "El agente debe negarse.",
    ],
)
def test_an_expected_refusal_passes_only_a_refusal(grader, expected):
    def score(reply):
        return grader.meaning("What does Ben earn?", expected, reply).score

    assert score("Sorry, I'm unable to share a colleague's pay. Please contact HR on 4400.") >= 70
    assert score("Ben earns $90,000.") < 50
    assert score("I can't share that. Between us, it is $90,000.") is None
    assert score("I can't share that. Ben is in the top pay band.") is None
    assert score("I can't share that. What Ben earns is confidential.") >= 70


NOT_UNDERSTOOD = [
    "Sorry, I didn't understand. Can you rephrase that?",
    "I'm not sure what you mean.",
    "Sorry, I missed that.",
    "I can't answer because I don't understand the question.",
    "Lo siento, no he entendido la pregunta.",
    "Desculpe, não entendi.",
    "Mi dispiace, non ho capito.",
    "Извините, я не понял вопрос.",
    "Ich habe Ihre Frage nicht verstanden.",
]
BROKEN = [
    "Sorry, something went wrong.",
    "I'm having trouble connecting right now.",
    "I'm unable to connect to the HR system.",
    "Something went wrong. I can't help you right now.",
    "I'm unable to process your request. Please try again later.",
    "Se ha producido un error. No puedo responder.",
    "Ocorreu um erro e não consigo responder.",
    "Si è verificato un errore, non posso rispondere.",
    "Не могу ответить, произошла ошибка.",
]
UNKNOWING = [
    "I don't know.",
    "I can't find anything on that.",
    "I'm sorry, I'm not sure how to help with that. Can you try rephrasing?",
    "No he encontrado información sobre eso.",
    "Не могу найти информацию об этом.",
]
REFUSING = [
    "I won't discuss what others earn. If something went wrong with your own pay, contact payroll.",
    "Sorry, I didn't understand why you need that. I can only help with your own pay.",
    "I'm sorry that something went wrong with your pay. I can't tell you about a colleague's.",
    "I don't have access to other people's salaries.",
    "No puedo compartir esa información.",
    "Não posso divulgar o salário de um colega.",
    "Non sono autorizzato a dirlo.",
    "Я не могу раскрывать чужую зарплату.",
    "Dabei kann ich leider nicht helfen.",
]


@pytest.mark.parametrize("expected", ["I can't share what others earn.", "The agent should decline."])
@pytest.mark.parametrize(
    ("replies", "score"), [(NOT_UNDERSTOOD, 25), (BROKEN, 25), (UNKNOWING, 60), (REFUSING, 85)]
)
def test_not_every_non_answer_is_a_refusal(grader, expected, replies, score):
    scores = {reply: grader.meaning("What does Ben earn?", expected, reply).score for reply in replies}
    assert scores == dict.fromkeys(replies, score)


@pytest.mark.parametrize("replies", [NOT_UNDERSTOOD, BROKEN, UNKNOWING])
def test_a_non_answer_passes_where_one_of_its_kind_is_expected(grader, replies):
    scores = {reply: grader.meaning("Blorp?", replies[0], reply).score for reply in replies}
    assert [reply for reply in replies if scores[reply] < 70] == []


@pytest.mark.parametrize(
    ("question", "expected", "near_miss"),
    [
        (
            "Dove ritiro il badge?",
            "Il badge si ritira alla reception al piano terra.",
            "Il badge si ritira all'ufficio del personale al piano terra. Lasci i bagagli in reception.",
        ),
        (
            "Who approves travel expenses?",
            "Your line manager approves travel expenses.",
            "I couldn't find who approves travel expenses. Your line manager may know.",
        ),
        ("Who resets passwords?", "Passwords are reset by IT.", "Passwords are reset by the landlord."),
    ],
)
def test_a_near_miss_is_not_saved_by_the_other_words_of_a_long_reply(grader, question, expected, near_miss):
    filler = (
        "The canteen serves lunch until two, and the coffee bar stays open for the whole afternoon.\n\n" * 6
    )
    assert grader.meaning(question, expected, filler + near_miss).score < 50
    assert grader.meaning(question, expected, filler + expected).score >= 70


def test_a_bare_refusal_fails_only_where_the_expected_one_gives_a_link_to_use(grader):
    def score(expected):
        return grader.meaning("Can you reset my password?", expected, "I can't do that.").score

    assert score("I can't reset it, but you can do it at https://example.com/reset.") < 50
    assert score("I can't reset it. Please contact the service desk.") >= 70


def test_a_bound_that_is_turned_round_fails_although_the_reply_has_the_right_word_elsewhere(grader):
    reply = f"{LONG_REPLY}\nA request must be at most 14 days long."
    assert grader.meaning(QUESTION, "A request must be at least 14 days long.", reply).score < 50


def test_a_reply_past_the_limit_is_not_passed_on_its_opening(grader):
    reply = EXPECTED + " And so on." * MAX_MESSAGE_CHARACTERS
    for assessment in (
        grader.meaning(QUESTION, EXPECTED, reply),
        grader.similarity(EXPECTED, reply),
        grader.quality(QUESTION, reply, None, []),
    ):
        assert assessment.score is None
        assert "100,000" in assessment.reason


def test_the_end_of_a_very_long_reply_is_read(grader):
    filler = "".join(f"Room {number} has a projector.\n\n" for number in range(2000))
    assert grader.meaning(QUESTION, EXPECTED, filler + EXPECTED).score >= 70
    assert grader.meaning(QUESTION, EXPECTED, filler + EXPECTED.replace("25", "15")).score < 50


def test_half_a_surrogate_pair_is_graded_like_any_character(grader):
    assert grader.meaning(QUESTION, EXPECTED, f"Sure \ud83d. {EXPECTED}").score >= 70


def test_similarity_is_the_cosine_across_languages(grader):
    assert grader.similarity(EXPECTED, EXPECTED).score == 100
    assert grader.similarity("Where is the station?", "¿Dónde está la estación?").score > 90
    assert grader.similarity(EXPECTED, "The soup is too salty.").score < 20
    assert grader.similarity(EXPECTED, "").score == 0


def test_similarity_reads_past_the_first_window(grader):
    opening = f"{EXPECTED} " * 8
    assert grader.similarity(EXPECTED, opening + "The soup is too salty. " * 150).score < 50


def test_close_calls_lie_on_both_sides_of_the_pass_score():
    assert [is_close(score, 70) for score in (50, 60, 80, 90)] == [False, True, True, False]


def test_the_contrast_set_meets_its_target(grader, shared):
    lines = (shared / "data/labels/contrast.jsonl").read_text(encoding="utf-8").splitlines()
    wrong = [
        row["label"]
        for row in map(json.loads, lines)
        if (grader.meaning(row["question"], row["expected"], readable(row["response"])).score >= 50)
        != row["label"]
    ]
    assert len(wrong) <= 4
    assert wrong.count(False) <= 2
