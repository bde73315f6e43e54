import io

import pytest
from pypdf import PdfWriter

from tests.generate.documents import docx, paragraph, pdf, run, table, xlsx, zipped
from turnproof.formats.archives import Bundle
from turnproof.formats.knowledge.contents import PASSAGE_CHARACTERS, pairs_in, passages_in
from turnproof.formats.knowledge.reading import read_document
from turnproof.model.errors import BadInput

Q1, A1 = "How much leave do I get?", "You get 25 days a year."
Q2, A2 = "Where is the café?", "It is on floor 3."
FAQ = [(Q1, A1), (Q2, A2)]


def read(name, content):
    blocks, _ = read_document(
        Bundle([(name, content.encode() if isinstance(content, str) else content)]), name
    )
    pairs, taken = pairs_in(blocks)
    return [(pair.question, pair.answer) for pair in pairs], list(passages_in(blocks, taken))


SHAPES = {
    "headings.md": f"---\ntitle: FAQ\n---\n# FAQ\n\n## {Q1}\n\n{A1}\n\n# Building\n## 2. {Q2}\n{A2}\n",
    "pasted.md": f"##\xa0{Q1}\n{A1}\n## {Q2}\n{A2}".replace(" ", "\xa0"),
    "contents.md": f"- {Q1}\n- {Q2}\n\n## {Q1}\n{A1}\n## {Q2}\n{A2}",
    "underlined.md": f"{Q1}\n-----\n{A1}\n\n{Q2}\n-----\n{A2}",
    "bold.md": f"**{Q1}**\n{A1}\n\n- **{Q2}** {A2}\n",
    "bold-labels.md": f"**Q:** {Q1}\n**A:** {A1}\n\n**Q: {Q2}**\n**A**: {A2}\n",
    "folded.md": "".join(f"<details>\n<summary>{q}</summary>\n\n{a}\n</details>\n" for q, a in FAQ),
    "table.md": f"| No | Question | Answer |\n|--|--|--|\n| 1 | {Q1} | {A1} |\n| 2 | {Q2} | {A2} |\n",
    "bare-table.md": f"No | Question | Answer\n--|--|--\n1 | {Q1} | {A1}\n2 | {Q2} | {A2}\n",
    "labels.txt": f"Q: {Q1}\r\nA: {A1}\r\nQ2. {Q2}\r\nA2. {A2}",
    "one-line.txt": f"Q: {Q1} A: {A1}\nQ: {Q2} A: {A2}",
    "spanish.txt": f"P: {Q1}\nR: {A1}\n\nPregunta: {Q2}\nRespuesta: {A2}".encode("cp1252"),
    "plain.txt": f"Our FAQ\n\n1. {Q1}\nYou get 25\ndays a year.\n\nThe building\n\n2. {Q2}\n{A2}".encode(
        "utf-16"
    ),
    "title-above.txt": f"Leave\n{Q1}\n{A1}\nBuilding\n{Q2}\n{A2}",
    "semicolons.csv": f"Our FAQ\n\nPregunta;Respuesta\n{Q1};{A1}\n\n{Q2};{A2}\n",
    "headless.csv": f"{Q1},{A1}\n{Q2},{A2}\n",
    "sheet.xlsx": xlsx(
        Help=[["Help desk"], [], ["Area", "Question", "Answer"], *(["HR", *row] for row in FAQ)]
    ),
    "headings.docx": docx(*(paragraph(q, "Heading2") + paragraph(a) for q, a in FAQ)),
    "bold.docx": docx(paragraph(Q1, bold=True), paragraph(A1), f"<w:p>{run(Q2, True)}{run(' ' + A2)}</w:p>"),
    "bold-runs.docx": docx(
        f"<w:p>{run(Q1[:-1], True)}{run('?')}</w:p>",
        paragraph(A1),
        paragraph("The building, floors 1 to 3", bold=True),
        paragraph(Q2, bold=True) + paragraph(A2),
        paragraph("Still have questions?", bold=True) + paragraph("Write to us."),
    ),
    "site.md": f'## {Q1} {{#q}}\n{A1}\n\n![A](a.png)\n\n[Up](#faq)\n## <a id="c"></a>[{Q2}](#c)\n{A2}',
    "folded-bold.md": "".join(f"<details><summary><b>{q}</b></summary>{a}</details>\n" for q, a in FAQ),
    "dashes.txt": f"Q1 - {Q1}\nA - {A1}\n\nBack to top\n\nQuestion 2) {Q2}\nAnswer) {A2}",
    "table.docx": docx(paragraph("FAQ", "Heading1"), table([("Question", "Answer"), *FAQ])),
    "pages.pdf": pdf(
        ["Staff FAQ", Q1, "You get 25 days", "2 May 2026", "Page 1"],
        ["Staff FAQ", "a year.", Q2, A2, "2 May 2026", "Page 2"],
    ),
}


@pytest.mark.parametrize("name", SHAPES)
def test_every_shape_of_faq_gives_the_same_questions(name):
    assert [(question, " ".join(answer.split())) for question, answer in read(name, SHAPES[name])[0]] == FAQ


def test_markup_is_read_as_it_is_seen_and_code_as_it_is_written():
    text = "## What is a `<div>`?\nA box&mdash;no more.<br>See `<p>`."
    assert read("a.md", text)[0] == [("What is a `<div>`?", "A box—no more. See `<p>`.")]


def test_a_numbered_question_may_open_with_a_statement():
    pairs, _ = read("a.txt", f"1. {Q1}\n{A1}\n2. I am new here. {Q2}\n{A2}")
    assert pairs == [(Q1, A1), (f"I am new here. {Q2}", A2)]


def test_a_table_of_contents_is_no_prose_to_write_from():
    text = f"1. {Q1} .... 1\n2. {Q2}\t2\n\n## {Q1}\n{A1}\n## {Q2}\n{A2}"
    assert read("a.md", text) == (FAQ, [])


def test_the_quarters_of_a_report_are_no_questions():
    assert read("a.md", "Q1: Revenue grew\n\nSales rose.\n\nQ2: Costs fell\n\nWe closed an office.")[0] == []


def test_an_answer_is_not_cut_at_an_unquoted_comma():
    assert read("faq.csv", "Question,Answer\nWho pays?,We do, always.")[0] == [
        ("Who pays?", "We do, always.")
    ]


def test_japanese_questions_need_no_question_mark():
    text = "休暇は何日ですか。\n年に25日です。\n\nカフェはどこですか？\n3階です。"
    assert read("faq.txt", text)[0] == [
        ("休暇は何日ですか。", "年に25日です。"),
        ("カフェはどこですか？", "3階です。"),
    ]


def test_an_answer_keeps_its_steps_code_and_own_questions():
    answer = "Do this:\n1. Open it.\n2. Save.\n# why?\nStill stuck?\nCall us."
    text = (
        f"## {Q1}\nDo this:\n1. Open it.\n2. Save.\n```\n# why?\n```\nStill stuck?\n\nCall us.\n## {Q2}\n{A2}"
    )
    assert read("faq.md", text)[0] == [(Q1, answer), (Q2, A2)]


def test_prose_with_a_rhetorical_question_is_no_faq():
    pairs, passages = read("policy.txt", "Staff work from home.\n\nWhy does it matter?\n\nTrust is earned.")
    assert not pairs and "Trust is earned." in passages[0].text


def test_a_questionnaire_answers_nothing():
    assert read("form.txt", "What is your name?\nWhere do you live?\nHow old are you?\n")[0] == []


def test_each_sheet_is_read_as_what_it_is():
    prices = [["Plan", "Price", "Seats"], ["Basic", 10.5, 3], ["Pro", 20, 30]]
    pairs, [passage] = read("book.xlsx", xlsx(FAQ=[("Q", "A"), *FAQ], Prices=prices))
    assert pairs == FAQ
    assert "Plan: Basic; Price: 10.5; Seats: 3\nPlan: Pro; Price: 20; Seats: 30" in passage.text


def test_passages_keep_all_the_text_and_know_their_section():
    sentences = [f"Rule {number} holds for all staff." for number in range(200)]
    _, passages = read(
        "rules.md", f"# Handbook\n## Leave\n{' '.join(sentences)}\n## Pay\n{'Pay is monthly. ' * 30}"
    )
    assert all(len(passage.text) <= PASSAGE_CHARACTERS + 20 for passage in passages)
    assert all(any(sentence in passage.text for passage in passages) for sentence in sentences)
    assert (passages[1].heading, passages[-1].heading, passages[-1].place) == (
        "Handbook > Leave",
        "Handbook > Pay",
        "line 4",
    )


def locked():
    writer, saved = PdfWriter(clone_from=io.BytesIO(SHAPES["pages.pdf"])), io.BytesIO()
    writer.encrypt("secret")
    writer.write(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("name", "make", "said"),
    [
        ("empty.txt", lambda: b"", "no text"),
        ("scan.pdf", lambda: pdf([]), "OCR"),
        ("cut.pdf", lambda: SHAPES["pages.pdf"][:300], "damaged"),
        ("locked.pdf", locked, "password"),
        ("bomb.pdf", lambda: pdf([" " * 20_000_000]), "page 1 unpacks to more than"),
        ("bombs.pdf", lambda: pdf(*[[" " * 15_000_000]] * 8), "pages unpack to more than"),
        ("cut.docx", lambda: SHAPES["bold.docx"][:100], "damaged"),
        ("broken.docx", lambda: zipped({"word/document.xml": "<w:document"}), "cannot be read"),
        ("bomb.docx", lambda: docx("<w:p/>" * 8_000_000), "Split it"),
        ("old.docx", lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "encrypted"),
        ("open-quote.csv", lambda: f'Question,Answer\n{Q1},"{A1}\n{Q2},{A2}\n', "quotation mark"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(name, make, said):
    with pytest.raises(BadInput, match=f"{name}.*{said}"):
        read(name, make())


def test_many_small_bombs_are_refused_together():
    packed = zipped({"zeros.txt": bytes(90_000_000)})
    bundle = Bundle([(f"{number}.zip", packed) for number in range(6)])
    with pytest.raises(BadInput, match="unpack to more than 500 MB"):
        for name in bundle.names:
            bundle.read(name)
