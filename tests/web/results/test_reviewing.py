"""The review queue, the figures that it ends in, and the two ways to improve a check."""

import re
from html import unescape

import pytest
from anyio.from_thread import start_blocking_portal
from playwright.sync_api import expect

from tests.judges.scripted import answers, scripted_judge
from tests.kept_runs import answered, kept_run
from turnproof.model.grades import Grade
from turnproof.model.outline import ResultFilter
from turnproof.store.tables import results as results_table
from turnproof.workspace.authoring.editing import change_settings, get_set
from turnproof.workspace.results.review_queue import GradePlace, mark, review_queue
from turnproof.workspace.running.planning import shared_rubrics
from turnproof.workspace.sets import read_set
from turnproof.workspace.setup.setups import add_setup

TONE = {"grades": ["Rude", "Curt", "Plain", "Polite", "Warm"]}


def scored(number, score, pass_score=50, **more):
    status = "passed" if score >= pass_score else "failed"
    grade = {"score": score, "pass_score": pass_score, "judged_by": "a model"}
    grade["close_call"] = abs(score - pass_score) < 10
    ask = f"Question {number}"
    return answered(ask, status, f"Worth {score}.", check="meaning", expected="Yes.", **grade, **more)


def text_of(answer):
    return " ".join(unescape(re.sub("<[^>]+>", " ", answer.text)).split())


def test_close_calls_come_first_and_nothing_is_offered_twice(site):
    results = [scored(n, 52 if n < 3 else 90, tags=["even"] * (n % 2 == 0)) for n in range(60)]
    for result in results:
        result.grades.insert(0, Grade(check="not_empty", status="passed", reason="It has text."))
    run = kept_run(site.workspace, [*results, answered("Broken", "error")])

    queue = review_queue(site.workspace, run, ResultFilter())
    assert sorted(queue[:3]) == [(0, 1), (1, 1), (2, 1)]
    assert len(set(queue)) == len(queue) == 23
    assert {place.grade for place in queue} == {1}, "the model's grade is the one to review"
    assert {place.position % 2 for place in review_queue(site.workspace, run, ResultFilter(tag="even"))} == {
        0
    }

    seen = []
    while queue := review_queue(site.workspace, run, ResultFilter()):
        seen += queue
        for place in queue:
            mark(site.workspace, run, place, is_right=True)
    assert sorted(seen) == [(position, 1) for position in range(60)]


def test_a_cause_is_reviewed_as_one(site):
    lost = [answered(f"Lost {n}", "failed", "Sorry, I could not find anything about that.") for n in range(8)]
    run = kept_run(site.workspace, [*lost, *(answered(f"Fine {n}", reply=f"It is {n}.") for n in range(8))])
    address = site.client.get(f"/runs/{run.id}/review?cause=1").headers["location"]
    assert sorted(re.search(r"queue=([^&]+)", address)[1].split("-")) == [f"{n}.1" for n in range(1, 9)]


def test_the_keyboard_walks_the_queue_to_a_better_pass_score(site, page):
    scores = [52, 53, 54, 55, 56, 57, 58, 80, 82, 84, 86, 88]
    strict = scored(99, 95, pass_score=90)
    strict.case.checks = [{"meaning": 90}]
    run = kept_run(site.workspace, [*(scored(n, score) for n, score in enumerate(scores)), strict])
    page.goto(f"{site.url}/runs/{run.id}")
    page.get_by_role("link", name="Review", exact=True).click()
    for step in range(1, 14):
        expect(page.locator("h1")).to_have_text(f"Review {step} of 13")
        page.wait_for_load_state()
        expect(page.locator(".grade")).to_be_hidden()
        if step == 1:
            page.keyboard.press("c")
            page.keyboard.type("Half of it")
            page.keyboard.press("Tab")
        score = int(re.search(r"Worth (\d+)", page.locator(".chat").inner_text())[1])
        page.keyboard.press("p" if score > 60 else "f")

    expect(page.get_by_role("row", name="Agrees with people")).to_contain_text("6 of 13")
    expect(page.get_by_role("row", name="without close calls")).to_contain_text("5 of 5")
    expect(page.get_by_role("row", name="Wrong replies that passed")).to_contain_text("7 of 7")
    summary = site.api.get(f"/runs/{run.id}").json()["summary"]
    assert (summary["failed"], summary["overruled"], summary["close_calls"]) == (7, 7, 0)
    assert "Half of it" in site.api.get(f"/runs/{run.id}").text

    page.get_by_role("button", name="Use 69 in the test set").click()
    expect(page.locator(".toasts")).to_contain_text("Version 2")
    cases = read_set(site.workspace, get_set(site.workspace, run.set_id)).cases
    assert [case.checks for case in cases] == [[{"meaning": 69}]] * 12 + [[{"meaning": 90}]]
    page.get_by_role("button", name="Use 69 in the test set").click()
    expect(page.locator(".toasts")).to_contain_text("Nothing was changed")


def test_marks_count_in_results_that_an_earlier_release_stored(site):
    run = kept_run(site.workspace, [scored(1, 90), scored(2, 90)])
    mark(site.workspace, run, GradePlace(1, 0), is_right=True)
    with site.workspace.store.database.writing() as connection:
        connection.execute(results_table.update().values(tally='["passed",[["meaning","passed"]],[],0,0]'))
    assert site.api.get(f"/runs/{run.id}/calibration").json()["calibrations"][0]["agreement"]["total"] == 1


@pytest.fixture
def judge(site):
    """It finds every reply warm, until an example shows it that "Whatever" is not."""

    def grade(call):
        is_taught = "graded_examples" in call.material
        return answers(grade=1 if is_taught and "Whatever" in call.material["turns"][0]["agent"] else 5)(call)

    with start_blocking_portal() as portal, portal.wrap_async_context_manager(scripted_judge()) as scripted:
        scripted.will(grade)
        add_setup(site.workspace, "judge", "judge", {"base_url": f"{scripted.url}/v1", "model": "scripted"})
        yield scripted


def test_a_real_users_personal_data_never_becomes_an_example(site):
    result = answered(
        "I am ana@example.com", reply="Hello ana@example.com", check="rubric", label="tone", score=5
    )
    result.case.checks = [{"rubric": "tone"}]
    workspace = site.workspace
    run = kept_run(workspace, [result])
    workspace.store.runs.update(run.id, production={"mask": False})
    add_setup(workspace, "rubrics", "tone", TONE)
    mark(workspace, run, GradePlace(0, 0), is_right=True)
    assert site.api.post(f"/runs/{run.id}/results/0/grades/0/example", json={"grade": 5}).is_success
    [example] = shared_rubrics(workspace)["tone"].examples
    assert (example.ask, example.reply) == ("I am [masked email]", "Hello [masked email]")


@pytest.mark.parametrize("is_shared", [False, True])
def test_an_example_is_tried_on_the_other_replies_and_then_added(site, judge, is_shared):
    replies = ["Whatever, ${HOME}.", "Whatever, ${HOME}.", "Whatever you say.", "Whatever.", "Gladly!"]
    grade = {"check": "rubric", "label": "tone", "score": 5, "pass_score": 5}
    results = [answered(f"Help {n}", reply=reply, **grade) for n, reply in enumerate(replies)]
    for result in results:
        result.case.checks = [{"rubric": "tone"}]
    workspace = site.workspace
    run = kept_run(workspace, results)
    if is_shared:
        add_setup(workspace, "rubrics", "tone", TONE)
    else:
        change_settings(workspace, run.set_id, {"rubrics": {"tone": TONE}}, based_on=1)
    address = f"/runs/{run.id}/cases/1/grades/1/example"
    assert "Review it first" in site.client.get(address).text
    for position, reply in enumerate(replies):
        mark(workspace, run, GradePlace(position, 0), is_right=reply == "Gladly!")
    assert address in site.client.get(f"/runs/{run.id}/calibration").text
    assert "contradicts the mark" in site.client.post(address, data={"level": 5}).text

    def examples():
        own = read_set(workspace, get_set(workspace, run.set_id)).rubrics
        return [(each.reply, each.grade) for each in (shared_rubrics(workspace) | own)["tone"].examples]

    tried = text_of(site.client.post(address, data={"level": 1, "reason": "Dismissive"}))
    assert "Agrees with people 1 of 3 33% 3 of 3 100%" in tried, "neither it nor its twin is measured"
    assert "mends 2 verdicts and spoils 0, which could be noise" in tried
    assert examples() == []
    for _ in range(2):
        assert site.client.post(address, data={"level": 1, "add": "true"}).status_code == 303
    assert examples() == [(replies[0], 1)]

    rest = site.api.post(f"/runs/{run.id}/results/2/grades/0/example-trials", json={"grade": 1}).json()
    assert (rest["before"]["agreement"]["count"], rest["after"]["agreement"]["total"]) == (2, 2)
