import datetime
import json
from pkgutil import resolve_name

import pytest

from turnproof.formats.reading import READERS

SPANISH = [
    ["Pregunta", "Respuesta esperada", "Método de prueba", "Passing score"],
    ["¿Cuántos días tengo, señor?", "Son 25 días; quizá más.\nPregunte a “RR. HH.”", "Similitud", "62,5"],
    ["¿Cuál es el código?", "007", "Coincidencia exacta", ""],
]
RUSSIAN = [
    ["Вопрос", "Ожидаемый ответ", "Метод тестирования"],
    ["Сколько дней отпуска мне положено?", "Двадцать пять дней в году", "Сравнение смысла"],
]
JAPANESE = [
    ["質問", "予想される応答", "テスト方法"],
    ["休暇は何日ありますか", "年間二十五日です", "意味の比較"],
]


def turns(imported):
    [test_set] = imported.sets
    return [(turn.ask, turn.expected, turn.checks) for case in test_set.cases for turn in case.turns]


def shape(imported):
    return [[turn.said for turn in case.turns] for case in imported.sets[0].cases]


def notes(imported):
    return "\n".join(map(str, imported.notes))


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_any_encoding_and_separator_gives_the_same_set(read, as_csv, encoding, separator):
    imported = read(as_csv(SPANISH, separator).encode(encoding))
    assert turns(imported) == [(*SPANISH[1][:2], [{"similarity": 62.5}]), (*SPANISH[2][:2], ["equals"])]
    assert imported.detected[0].separator == separator


@pytest.mark.parametrize(("rows", "encoding"), [(RUSSIAN, "cp1251"), (JAPANESE, "cp932")])
def test_other_code_pages_and_languages_are_read(read, as_csv, rows, encoding):
    assert turns(read(as_csv(rows, ";").encode(encoding))) == [(*rows[1][:2], ["meaning"])]


def test_an_untidy_file_gives_the_same_set_and_says_what_was_skipped(read):
    text = (
        "sep=;\r\nQuestions;;\r\n;;\r\n# made by hand, in May;;\r\n"
        "  QUESTION ; expected_response;Owner, if any\r\n"
        '\r\n "Hi; there" ; Hello ;Ann\r\n# later;;\r\n'
        "QUESTION;expected_response;Owner, if any\r\n#1 priority?;Yes;\r\n"
    )
    imported = read(text)
    assert turns(imported) == [("Hi; there", "Hello", []), ("#1 priority?", "Yes", [])]
    assert [note.line for note in imported.notes] == [2, 5, 8, 9]


def test_a_single_column_keeps_its_commas(read):
    assert shape(read("Question\nHello, you\nIs it 1,000?\n", "set.txt")) == [
        ["Hello, you"],
        ["Is it 1,000?"],
    ]


def test_unquoted_commas_stay_in_the_last_column_after_a_whole_sentence(read):
    imported = read("question,expected\nWho pays?,We do, always,\nThe cost?,$3,000\n")
    assert turns(imported) == [("Who pays?", "We do, always", []), ("The cost?", "$3,000", [])]
    assert "set.csv:2: The row has more cells" in notes(imported)


@pytest.mark.parametrize(
    "row",
    [
        "Is 1,000 much?,No",
        "Hi, there,Hello",
        'Hi,there,"Hello"',
        "Is it A,B or C?, It is A",
        "Hi!, how are you,Fine",
        "Hi!, how are you?, Fine",
        "Who pays?,We do,ExactMatch",
    ],
)
def test_any_other_row_with_too_many_cells_is_refused(problems, row):
    assert problems(f"question,expected\n{row}\n")[0].startswith("set.csv:2: the row has 3 cells")


def test_an_unclosed_quote_does_not_swallow_the_rows_below(problems):
    assert problems('question,expected\nA,a\n"B,b\nC,c\n')[0].startswith("set.csv:3: a quotation mark")


def test_every_bad_row_is_named_at_once(problems):
    text = 'question,expected,method,pass score\n"Two\nlines",a,Compare meening,\n'
    text += ",b,,\nC,c,meaning,170\nD,d,meaning,1\n"
    found = problems(text)
    assert [line.split(": ")[0] for line in found] == [f"set.csv:{n}" for n in (2, 4, 5, 6)]
    assert 'unknown test method "Compare meening". Did you mean "Compare meaning"?' in found[0]


@pytest.mark.parametrize(
    ("method", "expected", "score", "checks"),
    [
        ("GeneralQuality", "", "", ["quality"]),
        ("meaning match", "a", "70%", [{"meaning": 70}]),
        ("Text match", "a", "６２．５％", [{"similarity": 62.5}]),
        ("Text match", "a", "0.7", [{"similarity": 70}]),
        ("Qualidade geral, Correspondência exata", "a", "", ["quality", "equals"]),
        ("PartialMatch", "25 days {or} five weeks", "", [{"keywords": ["25 days", "five weeks"]}]),
        ("PartialMatch", "25 days, at most", "", [{"keywords": ["25 days, at most"]}]),
        ("PartialMatch", "a {and} b", "", [{"keywords": {"all": ["a", "b"]}}]),
        ("Keyword match", "high priority", "", [{"keywords": ["high", "priority"]}]),
        (
            "Keyword match (All)",
            "annual leave, 3,000",
            "",
            [{"keywords": {"all": ["annual leave", "3,000"]}}],
        ),
        ("Corrispondenza parole chiave", "", "", ["keywords"]),
        ("Capability use", "Send link, Reset", "", [{"tools": ["Send link", "Reset"]}]),
    ],
)
def test_a_method_becomes_its_check(read, as_csv, method, expected, score, checks):
    header = ["question", "expectedResponse", "testMethodType", "passingScore"]
    assert turns(read(as_csv([header, ["Q", expected, method, score]])))[0][2] == checks


@pytest.mark.parametrize("method", ["Custom", "Tool use"])
def test_a_method_that_lost_its_settings_is_invalid_rather_than_another_check(read, method):
    imported = read(f"question,expected,method\nQ,The agent sends a link.,{method}\n")
    assert [list(check) for check in turns(imported)[0][2]] == [["incomplete"]]
    assert "set.csv:2:" in notes(imported)


def test_an_exported_set_keeps_its_name_and_methods(read):
    imported = read(
        "# Test set name: HR, May\n# Test methods: ExactMatch, Tone, GeneralQuality,\nquestion,expected\nQ,A"
    )
    assert (imported.sets[0].name, imported.sets[0].checks) == ("HR, May", ["equals", "quality"])
    assert '"Tone" is left out' in notes(imported)


def test_rows_of_one_number_are_one_conversation_whose_responses_are_references(read):
    imported = read("conversationNumber,question,response\n1,A,a\n2,B,\n1.0,C,c\n,D,\n")
    assert shape(imported) == [["A", "C", "D"], ["B"]]
    assert (imported.sets[0].checks, turns(imported)[0]) == (["quality"], ("A", "a", []))


def test_columns_can_be_mapped_by_header_or_letter(read, problems):
    text = "Nr;Kysymys;Vastaus;answer\n1;Q;A;other\n"
    assert "--column question=HEADER" in problems(text)[0]
    imported = read(text, columns={"question": "kysymys", "expected": "C", "response": ""})
    assert turns(imported) == [("Q", "A", [])]
    assert imported.detected[0].columns == {"question": "Kysymys", "expected": "Vastaus"}
    assert 'Did you mean "Vastaus"?' in problems(text, columns={"question": "B", "expected": "Vastas"})[0]
    assert turns(read("Q;A\nR;B\n", has_header=False)) == [("Q", "A", []), ("R", "B", [])]


def test_what_is_detected_can_be_overridden(read):
    imported = read("question~expected\nДа~Нет\n".encode("cp866"), encoding="cp866", separator="~")
    assert turns(imported) == [("Да", "Нет", [])]


@pytest.mark.parametrize("name", ["replies.csv", "replies.jsonl", "replies.json"])
def test_a_response_column_makes_recorded_conversations(read, as_csv, name):
    filtered = "Error Message: Content was filtered\nError Code: ContentFiltered\nConversation Id: 1"
    rows = [["question", "expected", "response"], ["How many?", 25, "25 days"], ["Bad", None, filtered]]
    records = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    text = {"csv": as_csv(rows), "jsonl": "\n".join(map(json.dumps, records)), "json": json.dumps(records)}
    [recorded] = read(text[name.split(".")[1]], name).recorded
    first, second = (conversation.replies[0] for conversation in recorded.conversations)
    assert (recorded.test_set.cases[0].turns[0].expected, first.text, recorded.grades) == (
        "25",
        "25 days",
        None,
    )
    assert second.fault.cause == "moderated"


def test_a_lone_response_column_is_expected_in_a_run_and_the_reply_in_grading(read):
    imported = read("Question,Response\nQ,A\n")
    [recorded] = imported.recorded
    assert turns(imported) == [("Q", "A", [])]
    assert (recorded.test_set.cases[0].turns[0].expected, recorded.conversations[0].replies[0].text) == (
        None,
        "A",
    )


def test_a_missing_reply_is_an_error_and_an_empty_one_is_empty(read):
    text = '{"question": "A", "response": ""}\r{"question": "B", "response": null}\r{"question": "C"}'
    [recorded] = read(text, "replies.jsonl").recorded
    assert [each.replies[0].fault is not None for each in recorded.conversations] == [False, True, True]


def test_a_table_that_was_pasted_from_a_chat_loses_its_fence(read):
    assert turns(read("```csv\nquestion,expected\nQ,A\n```\n")) == [("Q", "A", [])]


def test_a_response_column_that_is_yet_to_be_filled_leaves_a_set(read):
    assert turns(read("question,expected,actual response\nQ,A,\n")) == [("Q", "A", [])]


def test_the_own_layout_can_be_sorted_and_added_to(read):
    rows = ["A,1,a1,x", ",2,b2,y", ",3,a3,x", "B,1,b1,y", ",2,a2,x", ",,new,", ",2,new2,", "Copy,1,c1,x"]
    imported = read("\n".join(["Case,Turn,Question,Case id", *rows]))
    assert shape(imported) == [["a1", "a2", "a3"], ["b1", "b2"], ["new", "new2"], ["c1"]]
    ids = [case.id for case in imported.sets[0].identify().cases]
    assert ids[:2] == ["x", "y"]
    assert len(set(ids)) == 4


def test_checks_can_be_typed_in_a_cell(read, as_csv):
    cells = ["meaning, Quality", "contains: Room #5: left\nlatency: 2", "[equals, {contains: 007}]"]
    assert [
        checks for _, _, checks in turns(read(as_csv([["question", "checks"], *(["Q", c] for c in cells)])))
    ] == [
        ["meaning", "quality"],
        [{"contains": "Room #5: left"}, {"latency": 2}],
        ["equals", {"contains": "007"}],
    ]


def test_a_set_past_the_limit_is_refused(problems):
    assert "at most 100,000 cases" in problems("question\n" + "Q\n" * 100_001)[0]


def test_a_workbook_gives_a_set_for_each_sheet_and_says_which_it_skips(read, as_workbook):
    sheets = {name: [["Prompt"], [name]] for name in ("HR", "IT", "Old")} | {"Read me": [["Some notes"]]}
    data = as_workbook(sheets, lambda book: setattr(book["Old"], "sheet_state", "hidden"))
    imported = read(data, "tests.bin")
    assert [test_set.name for test_set in imported.sets] == ["HR", "IT"]
    assert '"Old" is skipped' in notes(imported)
    assert "tests.bin[Read me]: The sheet is skipped" in notes(imported)
    assert shape(read(data, sheet="Old")) == [["Old"]]


def test_numbers_and_dates_in_cells_become_the_text_that_is_shown(read, as_workbook):
    values = [
        25,
        0.1 + 0.2,
        True,
        datetime.date(2026, 1, 2),
        datetime.datetime.fromisoformat("2026-01-02 09:30"),
        datetime.time(9, 30),
    ]
    imported = read(
        as_workbook({"Sheet1": [[], [None, "question", "expected"], *([None, "Q", v] for v in values)]}),
        "hr.xlsx",
    )
    assert [row[1] for row in turns(imported)] == [
        "25",
        "0.3",
        "TRUE",
        "2026-01-02",
        "2026-01-02 9:30:00",
        "9:30:00",
    ]
    assert imported.sets[0].name == "hr"


def test_a_cell_that_is_merged_down_counts_for_each_row(read, as_workbook):
    data = as_workbook(
        {"S": [["question", "expected"], ["A", "Same"], ["B"]]}, lambda b: b["S"].merge_cells("B2:B3")
    )
    assert turns(read(data)) == [("A", "Same", []), ("B", "Same", [])]


def test_a_cell_without_a_value_is_noted(read, as_workbook):
    imported = read(as_workbook({"S": [["question", "expected"], ["A", "#N/A"], ["B", "=A2"]]}))
    assert "B2, B3" in notes(imported)


def test_a_small_workbook_that_describes_a_vast_one_is_refused(problems, as_workbook):
    far = as_workbook({"S": [["question"], ["Q"]]}, lambda book: book["S"].cell(1_000_000, 16_000, "stray"))
    assert "stray cell" in problems(far)[0]
    repeated = as_workbook({"S": [["x" * 32_000] * 100] * 170})
    assert "more than 500 MB" in problems(repeated)[0]


def test_a_damaged_workbook_is_refused(problems, as_workbook):
    assert "damaged" in problems(as_workbook({"S": [["question"], ["Q"]]})[:-200])[0]


@pytest.mark.parametrize(
    "text",
    [
        '"Question\n(required)";"Expected response\n(optional)"\nHi, there;Hello\n',
        '"Test\nID";Question;"Expected\nresponse"\n1;Hi, there;Hello\n',
        'Question,Expected answer text,Notes; other\n"Hi, there",Hello,x\n',
        "| Question | Expected response |\n|---|:---:|\n| Hi, there | Hello |\n",
    ],
)
def test_a_header_may_be_wrapped_hold_another_separator_or_be_markdown(read, text):
    assert turns(read(text)) == [("Hi, there", "Hello", [])]


@pytest.mark.parametrize(
    "cell",
    [
        "paid leave | sick day",
        "paid leave OR sick day",
        "paid leave；sick day",
        '"paid leave" "sick day"',
        "“paid leave” or “sick day”",
        '["paid leave", "sick day"]',
        "['paid leave', 'sick day']",
        "- paid leave\n- sick day",
    ],
)
def test_keywords_are_listed_in_many_ways(read, as_csv, cell):
    imported = read(as_csv([["Question", "Expected", "Method"], ["Q", cell, "Keyword match"]]))
    assert turns(imported)[0][2] == [{"keywords": ["paid leave", "sick day"]}]


@pytest.mark.parametrize(
    ("column", "cell", "method", "check"),
    [
        ("Expected", "a AND b", "Keyword match", {"keywords": {"all": ["a", "b"]}}),
        ("Expected", "a, b", "Coincidencia de palabras clave (todas)", {"keywords": {"all": ["a", "b"]}}),
        ("Keywords", "paid leave", "", {"keywords": ["paid leave"]}),
        ("Expected", "a", "Compare meaning (75)", {"meaning": 75}),
        ("Expected", "a", "Text similarity (min. 80%)", {"similarity": 80}),
    ],
)
def test_what_narrows_a_method_is_kept(read, as_csv, column, cell, method, check):
    assert turns(read(as_csv([["Question", column, "Method"], ["Q", cell, method]])))[0][2] == [check]


def test_conversations_that_are_numbered_like_sections_stay_apart(read):
    assert shape(read("conversation,question\n1.1,a\n1.10,b\n2,c\n2.0,d\n")) == [["a"], ["b"], ["c", "d"]]


def test_a_summary_or_a_legend_is_not_a_set(read, as_workbook):
    sheets = {
        "Legend": [["Question", "What the user asks"], ["Expected response", "What the agent says"]],
        "Tests": [["Question"], ["a"]],
        "Summary": [["Questions", 20], ["Passed", 10]],
    }
    imported = read(as_workbook(sheets), "a.xlsx")
    assert shape(imported) == [["a"]]
    assert (len(imported.sets), notes(imported).count("a summary or a legend")) == (1, 2)


def test_a_row_that_is_merged_into_the_one_above_is_no_second_case(read, as_workbook):
    def merge(book):
        book["T"].merge_cells("A2:A3")
        book["T"].merge_cells("B2:B3")

    rows = [["Question", "Expected"], ["a", "b"], [], ["c", datetime.timedelta(hours=37.5)]]
    assert turns(read(as_workbook({"T": rows}, merge), "a.xlsx")) == [("a", "b", []), ("c", "37:30", [])]


def test_percentages_and_padded_codes_are_read_as_they_were_typed(read, as_workbook):
    def style(book):
        for cell, code in {"C3": "0%", "D3": "0%", "C4": "000", "C5": "0.0%", "D5": "0.00%"}.items():
            book["T"][cell].number_format = code

    rows = [["Question", "Expected", "Pass score"], ["a", 0.07, 1], ["b", 7], ["c", 0.125, 0.7], ["d", 0.5]]
    data = as_workbook({"Empty": [], "T": [[], *([None, *row] for row in rows)]}, style)
    assert turns(read(data, "a.xlsx")) == [
        ("a", "7%", [{"meaning": 100}]),
        ("b", "007", []),
        ("c", "12.5%", [{"meaning": 70}]),
        ("d", "0.5", []),
    ]


def test_records_may_hold_lists_and_half_an_emoji(read, problems):
    record = {"ask": "a", "expected": ["x"], "reply": ["One", "Two \ud83d"]}
    [recorded] = read(json.dumps(record), "a.jsonl").recorded
    assert recorded.test_set.cases[0].turns[0].expected == "x"
    assert recorded.conversations[0].replies[0].messages[0].text == "One\n\nTwo ?"
    assert "several texts" in problems(json.dumps(record | {"expected": ["x", "y"]}), "a.jsonl")[0]
    assert ":1: the question is empty" in problems('{"response": "x"}\n{"question": "a"}', "a.jsonl")[0]


def test_a_file_that_excel_took_for_one_column_is_read(read):
    text = '# A, note\r\n"question,""expectedResponse"""\r\n"Hi, you,""Hello; there"""\r\nNew,Typed\r\n'
    assert turns(read(text)) == [("Hi, you", "Hello; there", []), ("New", "Typed", [])]


def test_a_long_number_has_the_fifteen_digits_that_excel_shows(read, as_workbook):
    data = as_workbook({"T": [["Question", "Expected"], [1.23456789012345e19, 0.00001]]})
    assert turns(read(data, "a.xlsx")) == [("12345678901234500000", "0.00001", [])]


@pytest.mark.parametrize(
    "text",
    [
        "question,expected\nThe cost?,5\nHi, how do I reset it?\n",
        "question,expected\nHi\nHello, I need help\n",
        "question,expected\nA?,a\nIs 1,000 too much?\n",
        "question,expected\nA?,a\nHi, is 1,000 too much?\n",
        "question,expected,notes\nA?,a,\nMay I?,Yes, with approval\n",
    ],
)
def test_a_comma_that_may_be_part_of_a_text_does_not_cut_it(problems, text):
    [problem] = problems(text)
    assert problem.startswith("set.csv:3: ")
    assert "Put quotes around" in problem


@pytest.mark.parametrize(
    "text",
    [
        "question, expected\nhello, Hi\nThe cost?, $3,000\n",
        "question,expected\nA?, a\nhello, Hi\nThe cost?, $3,000\n",
        'question,expected\n"hello", Hi\nThe cost?, $3,000\n',
        "question,expected\nhello , Hi\nThe cost?,$3,000\n",
    ],
)
def test_a_habit_of_spaces_after_the_separator_is_no_doubt(read, text):
    assert turns(read(text))[-2:] == [("hello", "Hi", []), ("The cost?", "$3,000", [])]


def test_a_heading_that_is_merged_across_columns_is_no_case(read, as_workbook):
    def merge(book):
        for cells in ("A1:B1", "A2:C2", "A3:B3", "A4:B4"):
            book["T"].merge_cells(cells)

    rows = [["Question", None, "Expected"], ["Leave"], ["How long?", None, "25 days"], ["Hello"]]
    imported = read(as_workbook({"T": rows}, merge), "a.xlsx")
    assert shape(imported) == [["How long?"], ["Hello"]]
    assert "a.xlsx[T]:2: Skipped a heading" in notes(imported)


def test_a_conversation_number_may_have_a_thousands_separator(read):
    assert shape(read('conversation,question\n1,a\n"1,000",b\n1000,c\n')) == [["a"], ["b", "c"]]


@pytest.mark.parametrize(
    "row", [["Is it Paris, France?", "Paris", "France"], ["The capital?", "Paris", " Paris it is."]]
)
def test_replies_that_a_script_saved_are_not_doubted(read, as_csv, row):
    [recorded] = read(as_csv([["question", "expected", "response"], row])).recorded
    assert recorded.test_set.cases[0].turns[0].expected == "Paris"
    assert recorded.conversations[0].replies[0].text == row[2].strip()


def test_a_comma_within_quotes_casts_no_doubt_on_other_cells(read, as_csv):
    text = as_csv([["question", "expected", "tags"], ["Is it Paris, France?", "Paris", "France"]])
    assert turns(read(text)) == [("Is it Paris, France?", "Paris", [])]


def test_a_habit_of_spaces_does_not_cut_a_question_in_two(problems):
    [problem] = problems("question,expected\nWhat?, That\nHello, how are you?\nWho?, Me\n")
    assert problem.startswith("set.csv:3: it is unclear")


def test_a_trailing_comma_is_not_joined_to_a_text(read):
    text = "question,expected\nWhat?,This, and that,\n"
    assert turns(read(text)) == [("What?", "This, and that", [])]


def test_a_question_that_is_merged_across_columns_is_no_heading(read, as_workbook):
    rows = [["Question", "Expected"], ["How long?"], ["Who?", "Me"]]
    data = as_workbook({"T": rows}, lambda book: book["T"].merge_cells("A2:B2"))
    assert shape(read(data, "a.xlsx")) == [["How long?"], ["Who?"]]


@pytest.mark.parametrize(
    ("value", "code", "score"),
    [(0.75, "0.0", 75), (0.4, "0", 40), (0.755, "0%", 75.5), (70, '0" pts"', 70), (70, ";;;", 70)],
)
def test_a_format_changes_no_pass_score_or_turn_number(read, as_workbook, value, code, score):
    def style(book):
        book["T"]["D2"].number_format, book["T"]["A2"].number_format = code, '"Turn "0'

    rows = [["Turn", "Question", "Expected", "Pass score"], [1, "a", "b", value]]
    assert turns(read(as_workbook({"T": rows}, style), "a.xlsx")) == [("a", "b", [{"meaning": score}])]


@pytest.mark.parametrize("reader", READERS, ids=lambda reader: reader.function)
def test_every_row_of_the_table_of_readers_names_a_function(reader):
    assert callable(resolve_name(f"turnproof.formats.{reader.function}"))
