import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.judges.scripted import answers, scripted_judge
from turnproof.model.errors import BadInput, NotFound, TurnproofError
from turnproof.workspace.access import Actor
from turnproof.workspace.results import reviews
from turnproof.workspace.results.runs import find_run, read_results, summary_of
from turnproof.workspace.running.calibration import calibrate_file, calibrate_run
from turnproof.workspace.running.driver import carry_out
from turnproof.workspace.running.planning import RunOptions
from turnproof.workspace.running.replanning import plan_grading
from turnproof.workspace.workspace import Workspace

REPLIES = """\
question,expected,response,label
Leave?,25,You get 25 days.,yes
Notice?,4 weeks,You must give four weeks.,PASS
Desk?,Floor 3,Not Floor 3 but 4.,0
Parking?,Level B,Level A.,failed
Canteen?,,At noon.,
"""


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "replies.csv").write_text(REPLIES, encoding="utf-8")
    with Workspace.open(tmp_path) as opened:
        yield opened


async def grade_replies(workspace, *checks):
    plan = plan_grading(workspace, str(workspace.folder / "replies.csv"), RunOptions(checks=checks))
    return await carry_out(workspace, plan)


@pytest.fixture
async def run(workspace):
    return await grade_replies(workspace, "contains", "not_empty")


def figures(workspace, run):
    summary = summary_of(workspace, find_run(workspace, run.id))
    return summary.passed, summary.failed, summary.overruled


async def test_an_overruled_grade_counts_beside_the_machines_until_it_is_cleared(workspace, run):
    assert figures(workspace, run) == (3, 2, 0)
    result = reviews.review(workspace, run, 1, 0, verdict="passed")
    assert (result.status, result.grades[0].status, result.grades[0].review.by) == ("passed", "failed", "You")
    assert figures(workspace, run) == (4, 1, 1)
    assert reviews.clear(workspace, run, 1, 0).grades[0].review is None
    assert figures(workspace, run) == (3, 2, 0)


async def test_a_comment_and_a_mark_change_no_verdict(workspace, run):
    reviews.review(workspace, run, 1, 0, comment=" Four is 4. ")
    review = reviews.review(workspace, run, 1, 0, judged_well=False).grades[0].review
    assert (review.comment, review.judged_well, review.verdict) == ("Four is 4.", False, None)
    assert figures(workspace, run) == (3, 2, 0)


async def test_reviews_made_at_the_same_time_all_stand(workspace, run):
    changes = [{"verdict": "passed"}, {"comment": "Fine."}, {"judged_well": False}]
    with ThreadPoolExecutor(6) as pool:
        made = [
            pool.submit(reviews.review, workspace, run, 1, i, **change) for change in changes for i in (0, 1)
        ]
    assert [each.exception() for each in made] == [None] * 6
    for grade in read_results(workspace, run, [1])[0].grades:
        assert (grade.review.verdict, grade.review.comment, grade.review.judged_well) == (
            "passed",
            "Fine.",
            False,
        )


@pytest.mark.parametrize(
    ("position", "index", "changes", "words"),
    [
        (9, 0, {"verdict": "passed"}, "no result for case 10"),
        (0, 2, {"verdict": "passed"}, "no grade 3"),
        (0, -1, {"verdict": "passed"}, "no grade"),
        (0, 0, {"verdict": "error"}, "passed or failed"),
        (0, 0, {"comment": "x" * 10_001}, "at most 10,000"),
        (4, 0, {"judged_well": True}, "no judgement to mark"),
    ],
)
async def test_a_review_that_makes_no_sense_is_refused(workspace, run, position, index, changes, words):
    with pytest.raises(TurnproofError, match=words):
        reviews.review(workspace, run, position, index, **changes)


async def test_only_someone_who_may_read_the_replies_may_review_or_calibrate(workspace, run):
    reviews.review(workspace, run, 0, 0, judged_well=True)
    outsider, administrator = Actor("user:1", "Outsider"), Actor("user:2", "Ada", administrator=True)
    a_colleagues = run.model_copy(update={"started_by": "user:3"})
    for actor, private in ((outsider, run), (outsider, a_colleagues), (administrator, a_colleagues)):
        theirs = workspace.acting_as(actor)
        with pytest.raises(TurnproofError, match="share"):
            reviews.review(theirs, private, 1, 0, verdict="passed")
        with pytest.raises(TurnproofError, match="share"):
            await calibrate_run(theirs, private)
        with pytest.raises(TurnproofError, match="command line"):
            await calibrate_file(theirs, workspace.folder / "replies.csv")


async def test_an_administrator_may_review_and_calibrate_a_run_from_the_command_line(workspace, run):
    theirs = workspace.acting_as(Actor("user:2", "Ada", administrator=True))
    assert reviews.review(theirs, run, 0, 0, judged_well=True).grades[0].review.by == "Ada"
    [found] = await calibrate_run(theirs, run)
    assert found.agreement.total == 1


async def test_a_grade_is_found_by_number_by_check_or_by_being_the_one_to_change(workspace, run):
    [result] = read_results(workspace, run, [1])
    assert [reviews.find_grade(result, which) for which in ("2", "Contains")] == [1, 0]
    assert reviews.find_grade(result, to_become="passed") == 0
    with pytest.raises(TurnproofError, match=r"(?s)several grades.*1\. contains.*2\. not_empty"):
        reviews.find_grade(result)
    overruled = reviews.review(workspace, run, 1, 0, verdict="passed")
    assert reviews.find_grade(overruled, to_clear=True) == 0
    with pytest.raises(TurnproofError, match=r"passed \(overruled\)"):
        reviews.find_grade(overruled)


async def test_a_run_is_calibrated_against_its_marks_by_the_machines_own_verdicts(workspace, run):
    with pytest.raises(TurnproofError, match="--up"):
        await calibrate_run(workspace, run)
    reviews.review(workspace, run, 0, 0, judged_well=True)
    reviews.review(workspace, run, 1, 0, verdict="passed")
    reviews.review(workspace, run, 2, 0, judged_well=False)
    [found] = await calibrate_run(workspace, run)
    assert (found.check, found.agreement.count, found.agreement.total) == ("contains", 1, 3)
    assert [(each.case, each.label) for each in found.disagreements] == [
        ("Notice?", "passed"),
        ("Desk?", "failed"),
    ]


async def test_another_check_is_measured_against_the_marks_of_one(workspace, run):
    for position, well in enumerate([True, False, False]):
        reviews.review(workspace, run, position, 0, judged_well=well)
    reviews.review(workspace, run, 3, 1, judged_well=True)
    with pytest.raises(TurnproofError, match="--marks"):
        await calibrate_run(workspace, run, [{"starts_with": "You"}])
    with pytest.raises(NotFound, match="contains"):
        await calibrate_run(workspace, run, marks="contain")
    [found] = await calibrate_run(workspace, run, [{"starts_with": "You"}], marks="contains")
    assert (found.check, found.agreement.total, found.kappa) == ("starts_with", 3, 1)


@pytest.mark.parametrize("name", ["replies.csv", "replies.jsonl"])
async def test_a_file_is_calibrated_by_its_labelled_rows(workspace, name):
    header, *rows = (line.split(",") for line in REPLIES.splitlines())
    labels = [True, True, False, False, None]
    records = [
        dict(zip(header, [*row[:3], label], strict=True)) for row, label in zip(rows, labels, strict=True)
    ]
    (workspace.folder / "replies.jsonl").write_text("\n".join(map(json.dumps, records)), encoding="utf-8")
    [found] = await calibrate_file(workspace, workspace.folder / name, ["contains"])
    assert (found.agreement.total, found.false_passes.count, found.false_fails.count, found.kappa) == (
        4,
        1,
        1,
        0,
    )
    assert found.disagreements[0].reply == "You must give four weeks."


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (REPLIES.replace("PASS", "maybe"), r'case 2, "Notice\?", has the label "maybe"'),
        (REPLIES.replace("label", "verdict"), 'no column "label"'),
        ("question,expected,label\nLeave?,25,yes\n", "no response column"),
        ("question,expected,response,label\nLeave?,25,25,\n", "is empty"),
    ],
)
async def test_a_file_without_usable_labels_is_refused(workspace, text, words):
    (workspace.folder / "bad.csv").write_text(text, encoding="utf-8")
    with pytest.raises((BadInput, TurnproofError), match=words):
        await calibrate_file(workspace, workspace.folder / "bad.csv", ["contains"])


async def test_a_judge_is_paid_once_for_grading_regrading_and_calibrating(tmp_path):
    rows = "".join(f"Question {n},Reply {grade},{grade}\n" for n, grade in enumerate([1, 2, 3, 4, 5] * 3))
    await asyncio.to_thread(
        (tmp_path / "replies.csv").write_text, f"question,response,label\n{rows}", "utf-8"
    )
    check = {"rubric": {"name": "Tone", "pass_grade": 4}}
    async with scripted_judge() as judge:
        judge.will(lambda call: answers(grade=max(1, int(call.material["turns"][0]["agent"][-1]) - 1))(call))
        settings = {
            "judge": {"base_url": judge.url, "model": "m"},
            "rubrics": {"Tone": {"grades": list("abcde")}},
        }
        await asyncio.to_thread((tmp_path / "turnproof.yaml").write_text, json.dumps(settings), "utf-8")
        with Workspace.open(tmp_path) as workspace:
            first = await grade_replies(workspace, check)
            second = await carry_out(workspace, plan_grading(workspace, first.id, RunOptions()))
            [found] = await calibrate_file(workspace, tmp_path / "replies.csv", [check])
            assert figures(workspace, first) == figures(workspace, second) == (3, 12, 0)
    assert len(judge.calls) == 15
    assert (found.judged_by, found.false_fails.count, found.suggestion.pass_score) == (["scripted-1"], 3, 3)
