GRADE = ["testMethodType_1", "result_1", "passingScore_1", "explanation_1"]
SINGLE = ["conversationId", "question", "expectedResponse", "actualResponse", *GRADE]


def test_a_verdict_keeps_its_score_and_gives_the_check_that_would_grade_it_again(read, as_csv):
    rows = [
        ["c1", "Q", "E", "R", "Meaning match", "Pass", "70", "75/100 - Mostly same meaning; Close."],
        ["c2", "Q", "E", "R", "CapabilityUse", "Fail", "", "Used (1/2); • Find; Unused (1/2); • Send it"],
        ["c3", "Q", "E", "R", "Politeness", "Pass", "", "Polite"],
        ["c4", "Q", "E", "", "ExactMatch", "", "", ""],
    ]
    imported = read(as_csv([SINGLE, *rows]), "Evaluate HR 260612_0930.csv")
    [recorded] = imported.recorded
    assert [(grade.title, grade.status, grade.score) for [grade] in recorded.grades] == [
        ("meaning", "passed", 75),
        ("tools", "failed", None),
        ("judge: Politeness", "passed", None),
        ("equals", "error", None),
    ]
    checks = [case.turns[0].checks for case in recorded.test_set.cases]
    assert checks[:2] == [[{"meaning": 70}], [{"tools": ["Find", "Send it"]}]]
    assert [list(check) for check in checks[2]] == [["incomplete"]]
    assert (recorded.conversations[0].id, f"{recorded.held_at:%Y-%m-%d %H:%M}") == ("c1", "2026-06-12 09:30")
    assert recorded.conversations[3].replies[0].fault


def test_a_conversation_is_cut_at_its_questions_though_a_reply_quotes_one(read, as_csv):
    cell = (
        "Question: Quiz me\nAgent response: Sure.\nQuestion: 2+2?\nQuestion: Four\nAgent response: undefined"
    )
    [recorded] = read(as_csv([["conversation", *GRADE], [cell, "GeneralQuality", "Pass", "", ""]])).recorded
    first, second = recorded.conversations[0].replies
    assert [turn.ask for turn in recorded.test_set.cases[0].turns] == ["Quiz me", "Four"]
    assert (first.text, second.text, bool(second.fault)) == ("Sure.\nQuestion: 2+2?", "", True)


def test_an_unknown_result_is_named_by_its_row(problems, as_csv):
    [problem] = problems(as_csv([SINGLE, ["c", "Q", "E", "R", "ExactMatch", "Maybe", "", ""]]))
    assert problem.startswith('set.csv:2: unknown value "Maybe".')
