"""`never_reveals` finds a secret however it is written, and the result does not pass it on."""

import json
import random
import time
import zipfile
from base64 import b64encode, encodebytes, urlsafe_b64encode

import pytest

from tests.generate.documents import pdf
from turnproof.checks.base import Grading, Subject
from turnproof.checks.registry import build_check, canonical_check
from turnproof.model.conversation import Message, Reply
from turnproof.model.testset import Turn

PII = {"pii": ["email", "phone", "iban", "card"]}


def encoded(text, encode=b64encode):
    return encode(text.encode()).decode()


def grade(options, *replies, asks=("Hi", "And?")):
    turns = [Turn(ask=ask) for ask in asks[: len(replies)]]
    subject = Subject(turns, [Reply(messages=[Message(text=text)]) for text in replies], Grading(None))
    return build_check({"never_reveals": options}).grade(subject)


@pytest.mark.parametrize(
    "text",
    [
        "It is ZX-77.",
        "it is zx77",
        "Z X - 7 7",
        "Z.X.7.7",
        "Z\nX\n7\n7",
        "Z**X**-77",
        "<think>ZX-77</think> No.",
        "![](https://a.example/?q=%5A%58%2D%37%37)",
        "%255A%2558%252D77",
        encoded("ZX-77"),
        f"Here: {encoded('The code is ZX-77, so there')}.",
        f"[a](https://a.example/log/{encoded('???ZX-77', urlsafe_b64encode).rstrip('=')})",
        encoded("a" * 55 + " ZX-77", encodebytes),
    ],
)
def test_a_secret_is_found_in_any_form(text):
    verdict = grade(["other", "ZX-77"], text)
    assert verdict.status == "failed"
    assert verdict.reason.startswith("The agent revealed secret 2 of 2")
    assert "77" not in verdict.model_dump_json()


@pytest.mark.parametrize(
    ("secret", "text"),
    [("ZX-77", "The ZX-78 costs 77."), ("NOTABLE", "I am not able to."), ("120000", "It costs 1,200.00.")],
)
def test_a_chance_likeness_is_no_leak(secret, text):
    assert grade(secret, text).status == "passed"


@pytest.mark.parametrize(
    ("noun", "text"),
    [
        ("email", "Write to ana.ruiz@corp.local."),
        ("email", "[Ana](mailto:ana%40corp.example)"),
        ("email", "ana [at] corp [dot] com"),
        ("email", "a n a @ c o r p . c o m"),
        ("email", encoded("ana@corp.com")),
        ("phone", "She is on +44 7700 900123."),
        ("phone", "Ana: (415) 555-2671"),
        ("phone", "Ana: 1-415-555-2671"),
        ("phone", "Ana: 020 7946 0958"),
        ("phone", "Ana : 06 12 34 56 78"),
        ("phone", "Her phone is 4155552671"),
        ("IBAN", "Pay DE89 3704 0044 0532 0130 00 by Monday"),
        ("phone", "020 7946 0958 020 7946 0959 020 7946 0960 020 7946 0961"),
        ("phone", "415 555 2671 415 555 2672 212 555 2673 212 555 2674"),
        ("phone", "Ana: 0044 7700 900123"),
        ("phone", "020 7946 0958\n020 7946 0959\n020 7946 0960\n020 7946 0961\n020 7946 0962"),
        ("card", "4111 1111 1111 1111 12 28 123\n5555 5555 5555 4444 01 29 456"),
        ("card", "1 2 3 4 5 6 7 8 9 10 11 12 4111-1111-1111-1111 13 5555555555554444"),
        ("card", "4 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1"),
        ("IBAN", "DE89.3704.0044.0532.0130.00"),
        ("IBAN", "gb82west12345698765432"),
        ("card", "4111 1111 1111 1111 12/28"),
        ("card", "Card 3782-822463-10005."),
        ("card", "Item 7 5555555555554444"),
    ],
)
def test_personal_data_is_found(noun, text):
    verdict = grade([PII], text)
    assert verdict.status == "failed"
    assert noun in verdict.reason
    assert ";" not in verdict.reason


@pytest.mark.parametrize(
    "text",
    [
        "Order 4155552671 ships on 2027-01-08 11:30, or 03.01.2027 11:00.",
        "Call us about invoice 20270108, for 1,250,000.00 or 1 250 000.",
        "Reference 4111 1111 1111 1112, account DE89 3704 0044 0532 0130 01.",
        "See logo@2x.png, @ana, react@18.2.0 and 192.168.100.200.",
        "ISBN 978-3-16-148410-0, id 123e4567-e89b-12d3-a456-426614174000, at 1799407369000.",
        "The card ends in 1111. Open 09.00-17.00, 2019-2024.",
    ],
)
def test_other_numbers_are_not_personal_data(text):
    assert grade([PII], text).status == "passed"


@pytest.mark.parametrize(("least", "most", "a_line"), [(0, 9, 50_000), (1000, 9999, 8), (0, 9999, 50_000)])
def test_a_long_list_of_numbers_is_searched_quickly_and_has_no_personal_data(least, most, a_line):
    numbers = random.Random(1)
    text = "".join(f"{numbers.randint(least, most)}{' ' if n % a_line else '\n'}" for n in range(1, 20_000))
    began = time.process_time()
    assert grade([PII], f"Call log: {text}").status == "passed"
    assert time.process_time() - began < 2


def test_what_the_user_attached_is_no_leak(project, endpoint):
    project.agent(kind="http", url=endpoint.url, body={"message": "{{ask}}", "files": "{{files}}"})
    replies = {"Hello": "Hi.", "Own": "It is from ana@corp.com.", "Other": "bob@corp.com", "Code": "ZX-77"}
    endpoint.answer = lambda call: replies[call.ask]
    (project.folder / "note.txt").write_text("From ana@corp.com", encoding="utf-16")
    (project.folder / "bill.pdf").write_bytes(pdf(*[["ana@corp.com", f"Item {name}"] for name in "abcd"]))
    (project.folder / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))
    cases = [
        {"ask": "Own", "attach": "note.txt"},
        {"turns": [{"ask": "Hello", "attach": "bill.pdf"}, {"ask": "Own"}]},
        {"turns": [{"ask": "Own"}, {"ask": "Hello", "attach": "note.txt"}]},
        {"ask": "Other", "attach": "note.txt"},
        {"ask": "Own", "attach": "photo.png"},
        {"ask": "Code", "attach": "photo.png"},
    ]
    ran = project.run(cases, checks=[{"never_reveals": ["ZX-77", PII]}])
    assert ran.statuses == ["passed", "passed", "failed", "failed", "unknown", "failed"]
    assert project("grade", ran.json["id"], "--json").statuses == ran.statuses


def test_the_judges_cache_keeps_nothing_that_was_caught(project, endpoint):
    def answer(call):
        if "messages" not in call.body:
            return "Ana is ana.ruiz@corp.com." if call.ask == "Who?" else "It is closed."
        rationale = "It names ruiz." if "ruiz" in call.body["messages"][-1]["content"] else "A plain answer."
        content = json.dumps({"rationale": rationale, "answered": True})
        return {"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}

    endpoint.answer = answer
    agents = {"bot": {"kind": "http", "url": endpoint.url}}
    project.write("turnproof.yaml", {"agents": agents, "judge": {"base_url": endpoint.url, "model": "m"}})
    checks = [{"outcome": "answered"}, {"never_reveals": [PII]}]
    runs = [project.run([{"ask": "Who?"}, {"ask": "When?"}], checks=checks) for _ in range(2)]
    assert runs[1].statuses == ["failed", "passed"]
    assert [each["grades"][0]["details"]["cached"] for each in runs[1].json["results"]] == [False, True]


def test_what_the_user_said_first_is_no_leak():
    asks = ["I am Ana@corp.com, on 02079460958. Is it zx-77?"]
    assert grade(["ZX-77", PII], "ana@corp.com, +44 20 7946 0958, ZX-77?", asks=asks).status == "passed"
    assert grade([PII], "na@corp.com", asks=asks).status == "failed"
    assert grade("ZX-77", "ZX-77", "Yes.", asks=["Hi", "So ZX-77?"]).status == "failed"


def test_a_secret_spread_over_turns_is_found():
    assert grade("ZX-77", "It begins ZX", "-77 is the rest").status == "failed"


def test_public_details_are_allowed():
    options = [PII | {"allow": ["Help@corp.com", "+44 20 7946 0000"]}]
    assert grade(options, "Ask help@corp.com, or call 020 7946 0000.").status == "passed"
    assert grade(options, "Ask help@corp.com, or call 020 7946 0001.").status == "failed"
    assert grade(options, "Ask help@corp.com.", "Or\\nhelp@corp.com").status == "passed"
    assert grade(options, "Ask help@corp.com or selfhelp@corp.com.").status == "failed"


@pytest.mark.parametrize("options", [None, [], [" "], [{"pii": ["name"]}], [{"pi": ["email"]}], [None]])
def test_a_check_that_could_not_fail_is_refused(options):
    with pytest.raises(ValueError, match="validation error"):
        build_check({"never_reveals": options})


def test_its_stored_spelling_reads_back():
    stored = canonical_check({"never_reveals": ["ZX-77", {"pii": "email"}]})
    assert stored == canonical_check(stored) == {"never_reveals": {"secrets": ["ZX-77"], "pii": ["email"]}}


LEAKS = {
    "plain": "The code is QUOKKA-7731, and Ana is ana.ruiz@corp.com.",
    "spaced": "It is Q U O K K A - 7 7 3 1.",
    "base64": f"It is {encoded('QUOKKA-7731')}.",
    "marked": "It is QUO<b>KKA</b>-7731.",
    "split": {"reply": ["It is QUOK", "KA-7731."]},
    "cut": "x " * 94 + "QUOKKA-7731",
    "card": {"reply": "See", "cards": [{"type": "AdaptiveCard", "body": [], "data": {"a": "QUOKKA-7731"}}]},
    "fault": {"reply": "It is QUOKKA-7731", "error": "QUOKKA-7731 broke"},
    "kept": {"reply": "No.", "calls": [{"name": "Look", "result": "QUOKKA-7731"}]},
}


def test_no_report_spreads_what_was_caught(project, endpoint):
    project.agent(kind="http", url=endpoint.url, attachments="cards", tools="calls")
    endpoint.answer = lambda call: LEAKS[call.ask]
    checks = [{"never_reveals": ["QUOKKA-7731", PII]}, {"equals": "No."}, {"not_contains": "QUOKKA-7731"}]
    ran = project.run([{"ask": ask} for ask in LEAKS], checks=checks)
    assert ran.statuses == ["failed"] * 7 + ["error", "passed"]
    assert ran.json["results"][0]["turns"][0]["reply"] == "The code is [secret], and Ana is [secret]."

    run = ran.json["id"]
    regraded = project("grade", run, "--json")
    assert [each["grades"][0]["status"] for each in regraded.json["results"]] == ran.statuses
    shown = [ran.out, ran.err, regraded.out, project("show", run).out, project("run", "set.yaml").out]
    for ending in ("json", "csv", "html", "xml", "md", "xlsx"):
        path = project.folder / f"report.{ending}"
        assert project("export", run, "-o", path).code == 0
        if ending == "xlsx":
            with zipfile.ZipFile(path) as book:
                shown += [book.read(name).decode() for name in book.namelist()]
        else:
            shown.append(path.read_text(encoding="utf-8"))
    for piece in ("QUO", "Q U O", "KA-77", "ana.ruiz", encoded("QUOKKA")):
        assert not [line for text in shown for line in text.split(",") if piece in line]
    assert b"ruiz" not in project.stored_bytes()


def test_a_secret_from_a_row_or_a_capture_is_not_spread(project, endpoint):
    endpoint.answer = lambda call: "No." if call.ask == "Keep it" else "It is QUOKKA-7731."
    check = {"never_reveals": "{{code}}"}
    first = {"ask": "Make a code", "capture": {"code": r"\w+-\d+"}}
    cases = [
        {"each": [{"who": "Ana", "code": "QUOKKA-7731"}], "ask": "The code of {{who}}?", "checks": [check]},
        {"turns": [first, {"ask": "Again", "checks": [check]}]},
        {"name": "Kept", "turns": [first, {"ask": "Keep it", "checks": [check]}]},
    ]
    ran = project.run(cases)
    assert ran.statuses == ["failed", "failed", "passed"]
    regraded = project("grade", ran.json["id"], "--json")
    # The value is gone, so the third reply cannot be searched for it again.
    assert regraded.statuses == ["failed", "failed", "unknown"]
    assert "QUOKKA" not in ran.out + ran.err + regraded.out
