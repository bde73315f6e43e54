"""What the pages of results say, to whom."""

import re
from html import unescape

import pytest

from tests.kept_runs import answered, kept_run
from tests.web.results.samples import conversation
from turnproof.model.advice import CHOOSE_A_PROFILE
from turnproof.model.conversation import Fault, Reply
from turnproof.model.run import Stage
from turnproof.store.tables import grants
from turnproof.web.rendering import url
from turnproof.workspace.access import Actor
from turnproof.workspace.authoring import editing
from turnproof.workspace.sets import find_set, read_set


def words(answer):
    """What a page shows, on one line."""
    markup = re.sub(r"(?s)<template.*?</template>", "", answer.text)
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", markup)).split())


def test_an_empty_workspace_says_what_to_do_next(served):
    assert 'href="/connect"' in served.client.get("/").text
    assert "evaluate one of its test sets" in words(served.client.get("/runs"))


def test_an_agent_without_sets_offers_to_make_one(site):
    assert 'href="/agents/bot/sets/new"' in site.client.get("/agents/bot").text


def test_one_error_among_many_passes_shows_wherever_the_rate_does(site):
    results = [answered(f"Question {number}") for number in range(299)]
    kept_run(site.workspace, [*results, answered("Odd")])
    run = kept_run(site.workspace, [*results, answered("Odd", "error")])
    for path in ("/", "/runs", "/agents/bot", f"/runs/{run.id}", f"/runs/{run.id}/compare"):
        shown = words(site.client.get(path))
        assert "99.6%" in shown and "1 error" in shown, path
    assert site.client.get("/agents/bot").text.count('class="troubled"') == 1


def test_an_agents_newest_run_does_not_hide_a_set_that_fails(site):
    kept_run(site.workspace, [answered("Hello", "failed")], name="Safety")
    kept_run(site.workspace, [answered("Hello")], name="Smoke")
    card = words(site.client.get("/")).partition("Recent runs")[0]
    assert "Safety 0% 1 failed Smoke 100% All passed" in card


@pytest.mark.parametrize("agent", [None, "gone", "team/ü #1"])
def test_runs_and_sets_are_reachable_whatever_became_of_their_agent(site, agent):
    run = kept_run(site.workspace, [answered("Hello")], agent=agent)
    home = site.client.get("/")
    links = re.findall(r'href="(/agents/(?!new|bot)[^"]+)"', home.text)
    page = site.client.get(links[0]) if agent else home
    assert f'href="/runs/{run.id}"' in page.text and f'href="/sets/{run.set_id}"' in page.text
    assert ("no longer set up" in words(page)) == bool(agent)
    assert "Run again" not in words(site.client.get(f"/runs/{run.id}"))


def test_a_stage_that_failed_or_waits_is_said_above_the_figures(site):
    run = kept_run(site.workspace, [answered("Hello", "unknown")])
    site.workspace.store.runs.set_stage(run.id, "dataverse", Stage(status="error", message="HTTP 403."))
    site.workspace.store.runs.set_stage(run.id, "app_insights", Stage(status="pending"))
    shown = words(site.client.get(f"/runs/{run.id}")).partition("Pass rate")[0]
    assert "Waiting for App Insights" in shown
    assert "Dataverse transcripts could not be read. HTTP 403." in shown and "Fetch evidence" in shown


def test_stored_advice_names_no_command_but_a_quoted_reply_stays_whole(site):
    advice, quoted = CHOOSE_A_PROFILE, 'The reply "Add it (--force)" is wrong.'
    kept_run(site.workspace, [answered("Who am I?"), answered("How?")])
    signs_in = answered(
        "Who am I?", "error", Reply(fault=Fault(cause="sign_in", message=advice)), reason=advice
    )
    signs_in.grades[0].advice = advice.advice
    run = kept_run(site.workspace, [signs_in, answered("How?", "failed", reason=quoted)])
    site.workspace.store.runs.set_stage(
        run.id, "dataverse", Stage(status="error", message=advice, advice=advice.advice)
    )
    for end in ("", "/cases/1", "/compare"):
        shown = site.client.get(f"/runs/{run.id}{end}").text
        assert ("Choose a profile." in shown, "--profile" in shown) == (True, False), end
    assert quoted in words(site.client.get(f"/runs/{run.id}/cases/2"))


def test_checks_are_named_as_in_the_editor(site):
    kept_run(site.workspace, [answered("Hello", check="not_empty", label="has_TEXT")])
    run = kept_run(site.workspace, [answered("Hello", "failed", check="not_empty", label="has_TEXT")])
    for end in ("", "/cases/1", "/compare"):
        shown = words(site.client.get(f"/runs/{run.id}{end}"))
        assert ("Not empty: has_TEXT" in shown, "not_empty" in shown) == (True, False), end


def test_a_latest_run_of_only_some_cases_says_so(site):
    run = kept_run(site.workspace, [answered("Hello")])
    editing.add_cases(site.workspace, run.set_id, ["Another"], based_on=1)
    for path in ("/", "/agents/bot"):
        assert "All passed 1 of 2 cases" in words(site.client.get(path)), path


def test_a_result_leads_to_its_case_in_the_editor(project, endpoint, served):
    project.run([{"ask": "Hi", "checks": ["not_empty"]}, {"ask": "Bye", "checks": ["not_empty"]}])
    [address] = re.findall(r'href="(/sets/[^"]+)"', served.client.get("/runs/last/cases/2").text)
    assert 'id="case-title" class="grow">Case 2<' in served.client.get(address).text


def test_a_comparison_shows_each_kind_of_change_with_both_replies(site):
    before = [answered("Breaks", reply="Old words"), answered("Mends", "failed"), answered("Goes")]
    after = [answered("Comes"), answered("Mends"), answered("Breaks", "failed", "New words", score=12)]
    kept_run(site.workspace, before)
    run = kept_run(site.workspace, after)
    page = site.client.get(f"/runs/{run.id}/compare")
    assert re.findall(r"(Regressed|Fixed|Added|Removed) ([A-Z]\w+)", words(page)) == [
        ("Regressed", "Breaks"),
        ("Fixed", "Mends"),
        ("Added", "Comes"),
        ("Removed", "Goes"),
    ]
    assert "<del>Old</del> words" in page.text and "<ins>New</ins> words" in page.text
    assert "score 12" in words(page) and "could be noise" in words(page)
    assert "1 added 1 removed" in words(page) and "2 of 4 cases could not be compared" in words(page)
    assert "Breaks" not in words(site.client.get(f"/runs/{run.id}/compare?show=fixed"))


def test_a_first_run_has_nothing_to_compare_with(site):
    run = kept_run(site.workspace, [answered("Hello")])
    assert "Run this test set again" in words(site.client.get(f"/runs/{run.id}/compare"))


def test_a_reply_or_its_card_becomes_the_expectation(site):
    run = kept_run(site.workspace, [conversation()])
    for form in ({}, {"card": "true"}):
        answer = site.client.post(f"/runs/{run.id}/cases/1/turns/2/expect", data=form, follow_redirects=True)
        assert "expects this" in words(answer)
    turn = read_set(site.workspace, find_set(site.workspace, run.set_id)).cases[0].turns[1]
    assert turn.expected.startswith("We have **3 laptops** left.") and "attachments" in turn.checks[0]


def test_a_run_that_cannot_start_keeps_what_was_typed(site):
    run = kept_run(site.workspace, [answered("Hello", tags=["smoke"])])
    answer = site.client.post(f"/sets/{run.set_id}/runs", data={"tag": "smok", "repeat": "3"})
    assert answer.status_code == 400 and 'Did you mean "smoke"?' in words(answer)
    assert 'value="smok"' in answer.text and 'value="3"' in answer.text


def test_the_options_of_a_run_reach_it(site):
    launched = []
    site.workspace.launcher = launched.append
    earlier = kept_run(site.workspace, [answered("Hello", tags=["smoke"], expected="Hi"), answered("Bye")])
    form = {"agent": "bot", "tag": "smoke", "repeat": "3", "name": "Thrice"}
    answer = site.client.post(f"/sets/{earlier.set_id}/runs", data=form)
    [run] = launched
    assert (run.name, run.planned, answer.headers["location"]) == ("Thrice", 3, f"/runs/{run.id}")
    assert "Waiting for the first result" in words(site.client.get(f"/runs/{run.id}"))


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("?status=fialed", 400, 'Did you mean "failed"?'),
        ("?page=0", 422, "page"),
        ("?page=99", 200, "Show all cases"),
        ("?q=%25", 200, "No case matches"),
        ("?q=%00", 200, "No case matches"),
        ("/cases/2", 404, "no result for case 2"),
        ("/cases/99999999999999999999", 422, "number"),
        ("/compare?base=nothing", 404, 'no run "nothing"'),
    ],
)
def test_an_odd_address_gets_a_page_that_explains(site, path, status, said):
    run = kept_run(site.workspace, [answered("Hello")])
    answer = site.client.get(f"/runs/{run.id}{path}")
    assert answer.status_code == status and said in words(answer)


class TestSomeoneElsesRun:
    @pytest.fixture
    def runs(self, site):
        results = [
            [answered("Pay?", status, "A SECRET", reason="A SECRET")] for status in ("passed", "failed")
        ]
        base, run = (kept_run(site.workspace, each) for each in results)
        site.workspace.store.runs.update(run.id, status="aborted", message="A SECRET")
        site.workspace.store.runs.set_stage(run.id, "dataverse", Stage(status="error", message="A SECRET"))
        with site.workspace.store.database.writing() as connection:
            connection.execute(grants.insert().values(agent="bot", principal="user:v", role="viewer"))
        site.act_as(Actor("user:v", "A viewer"))
        return base, run

    def test_shows_figures_and_statuses_but_no_reply_or_reason(self, site, runs):
        base, run = runs
        at = f"/runs/{run.id}"
        compared = (f"{at}/compare", f"{at}/compare?show=all", f"{at}/compare.html?base={base.id}")
        for path in ("/", "/runs", "/agents/bot", at, f"{at}?status=failed", *compared):
            answer = site.client.get(path)
            assert answer.status_code == 200 and "1 failed" in words(answer), path
            assert "SECRET" not in answer.text and "/cases/" not in answer.text, path
        for path in ("?q=secret", "/cases/1", "/cases/1/transcript", "/cases/1/transcript.json"):
            answer = site.client.get(at + path)
            assert answer.status_code == 403 and "SECRET" not in answer.text, path

    def test_opens_once_it_is_shared_but_offers_no_editing(self, site, runs):
        _, run = runs
        site.workspace.store.runs.update(run.id, shared=True)
        shown = words(site.client.get(f"/runs/{run.id}/cases/1"))
        assert "A SECRET" in shown and "as the expectation" not in shown
        assert "New test set" not in words(site.client.get("/agents/bot"))

    def test_does_not_exist_for_a_stranger(self, site, runs):
        _, run = runs
        site.act_as(Actor("user:s", "A stranger"))
        assert run.id not in site.client.get("/").text + site.client.get("/runs").text
        for path in ("/agents/bot", f"/runs/{run.id}", f"/sets/{run.set_id}/runs"):
            assert site.client.get(path).status_code == 404, path


@pytest.mark.parametrize("name", ["new", "hr/nl v1.2"])
def test_an_oddly_named_agent_has_its_pages(project, serve, name):
    project.write("turnproof.yaml", {"agents": {name: {"kind": "demo"}}})
    client = serve().client
    assert "No test sets yet" in client.get(url("agents", name)).text
    assert "No schedules yet" in client.get(url("agents", name, "schedules")).text
