"""What each release stored still opens, whole. make_samples.py made the samples; never edit them."""

import gzip
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest

import turnproof
from tests.released.make_samples import KEY
from tests.released.sample_agent import sample_agent
from tests.team.people import PASSWORD, bearer, team_server
from turnproof.workspace.team.passwords import check_password

RELEASES = sorted(Path(__file__).parent.glob("version_*"))
STORES = [
    ("sqlite", "in place"),
    ("postgresql", "in place"),
    ("sqlite", "restored into postgresql"),
    ("postgresql", "restored into sqlite"),
]


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def samples(request):
    return request.param


@pytest.fixture
def agent(project, samples, monkeypatch):
    for name in ("turnproof.yaml", "set.yaml"):
        shutil.copyfile(samples / name, project.folder / name)
    with sample_agent() as agent:
        monkeypatch.setenv("AGENT_URL", agent.url)
        monkeypatch.setenv("TURNPROOF_SECRET_KEY", KEY)
        yield agent


@pytest.fixture(params=STORES, ids=" ".join)
def expected(request, project, samples, agent, monkeypatch):
    """Puts the release's store in the project, and gives what the release itself read from it."""
    made_on, how = request.param
    if how.endswith("postgresql") or request.param == ("postgresql", "in place"):
        url = request.getfixturevalue("postgres").new_database()
        monkeypatch.setenv("TURNPROOF_DATABASE_URL", url)
    if how != "in place":
        restored = project("restore", samples / f"{made_on}.backup")
        assert restored.code == 0, restored.err
    elif made_on == "sqlite":
        (project.folder / ".turnproof").mkdir()
        (project.folder / ".turnproof" / "turnproof.db").write_bytes(unzipped(samples / "turnproof.db.gz"))
    else:
        lines = unzipped(samples / "postgresql.sql.gz").splitlines()
        with psycopg.connect(url) as connection:
            connection.execute(b"\n".join(line for line in lines if not line.startswith(b"\\")))
    return json.loads(unzipped(samples / f"{made_on}.expected.json.gz"))


def unzipped(path):
    return gzip.decompress(path.read_bytes())


def losses(old, new, place=""):
    """Where `new` lacks or changes a value of `old`. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from losses(value, new.get(key, "(missing)"), f"{place}/{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (old_item, new_item) in enumerate(zip(old, new, strict=True)):
            yield from losses(old_item, new_item, f"{place}/{index}")
    elif old != new:
        yield f"{place}: {old!r} became {new!r}"


def test_a_store_holds_all_that_it_held(project, expected):
    for old in expected["runs"].values():
        assert list(losses(old, project("show", old["id"], "--json").json)) == []
    with team_server(project.folder) as served:
        ada = next(account for account in expected["api"]["/accounts"]["items"] if account["login"] == "ada")
        audit = expected["api"].pop("/audit")["items"]
        headers = bearer(served.workspace, SimpleNamespace(id=ada["id"]))
        for path, old in expected["api"].items():
            assert list(losses(old, served.api.get(path, headers=headers).json(), path)) == []
        audit_now = served.api.get("/audit", headers=headers).json()["items"]
        assert list(losses(audit, audit_now[-len(audit) :])) == []
        assert check_password(served.workspace, "bo", PASSWORD, "127.0.0.1").name == "Bo"


def test_its_runs_can_be_exported_compared_regraded_and_resumed(project, expected, agent):
    runs = {name: run["id"] for name, run in expected["runs"].items()}
    for ending in ("csv", "xlsx", "html", "xml", "md", "json"):
        assert project("export", runs["Reviewed"], "-o", f"old.{ending}").code == 0
    assert "We moved to Leeds" in (project.folder / "old.html").read_text(encoding="utf-8")
    verdicts = ["passed", "passed", "failed", "passed", "error"]
    assert project("grade", runs["Nightly"], "--json").statuses == verdicts
    assert agent.received == []
    assert project("resume", runs["Killed"], "--json").statuses == verdicts
    assert [request["ask"] for request in agent.received] == ["Are you there?", "Break"]
    compared = project("compare", runs["Nightly"], runs["Killed"], "--json").json
    assert [compared[kind] for kind in ("regressed", "fixed", "changed", "added", "removed")] == [[]] * 5


@pytest.mark.parametrize("baseline", ["baseline.json", "repeated.json"])
def test_a_baseline_still_gates(project, samples, agent, baseline):
    assert project("run", "set.yaml", "--baseline", samples / baseline).code == 0
    assert project("compare", samples / baseline, "last", "--json").json["changed"] == []
    test_set = project.folder / "set.yaml"
    test_set.write_bytes(test_set.read_bytes().replace(b'"equals": "Done."', b'"equals": "Booked."'))
    assert project("run", "set.yaml", "--baseline", samples / baseline).code == 1


@pytest.mark.parametrize("table", ["set.xlsx", "set.csv"])
def test_an_exported_set_is_the_set_that_was_exported(project, samples, agent, table):
    assert turnproof.load(samples / table) == turnproof.load(samples / "set.yaml")
