"""A team server with one of everything, which can be put back as it was after each request."""

import asyncio
import sqlite3
import threading
from contextlib import closing, contextmanager

from tests.endpoint import Endpoint
from tests.team.people import PASSWORD, acting, bearer, person, session, team_server
from turnproof.model.run import RunStatus, Stage
from turnproof.workspace.access import Role
from turnproof.workspace.authoring import editing
from turnproof.workspace.operations import schedules, webhooks
from turnproof.workspace.running.driver import carry_out
from turnproof.workspace.running.planning import RunOptions, plan_stored
from turnproof.workspace.sets import read_set
from turnproof.workspace.setup import setups
from turnproof.workspace.team import accounts, credentials, sharing
from turnproof.workspace.team.hosts import allow_hosts

REPLY, SETTING, QUESTION = "REPLYMARKER", "SETTINGMARKER", "QUESTIONMARKER"
"""What only the starter may see; only those who may change the agent; only those with a role on it."""
PEOPLE = ("starter", "owner", "maker", "viewer", "stranger", "admin")
RUBRIC = {"grades": ["Rude", "Curt", "Plain", "Polite", "Warm"]}


class World:
    """The starter is a Maker, with a private run, a profile, a chat and a schedule.

    The stranger owns another agent.
    """

    def __init__(self, served, endpoint):
        self.served, self.endpoint, root = served, endpoint, served.workspace
        root.launcher = lambda _run: None
        endpoint.answer = lambda call: f"{REPLY} it is" if call.body.get("message") == QUESTION else "Hello"
        people = {
            name: person(root, name, administrator=name == "admin", password=PASSWORD) for name in PEOPLE
        }
        self.tokens = {name: bearer(root, account) for name, account in people.items()} | {"nobody": {}}
        self.sessions = {name: session(root, account) for name, account in people.items()} | {"nobody": {}}
        self.names = {"url": endpoint.url, **self._furnish(root, people), **self._enrol(root, people)}
        self.names["generation_id"] = self._generate()
        for name in PEOPLE:  # the first use of a credential, and of a run's figures, is stored
            served.client.get("/api/v1/runs", headers=self.tokens[name])
            served.client.get("/", headers=self.sessions[name])
        self._live = sqlite3.connect(root.store.database.url.database, timeout=60, check_same_thread=False)
        self._saved = sqlite3.connect(":memory:", check_same_thread=False)
        self._live.backup(self._saved)
        self._version = self._data_version()
        endpoint.calls.clear()  # the runs above called the agent, which is not the first request's doing

    def _furnish(self, root, people):
        allow_hosts(root, ["127.0.0.1"])
        url, as_ = self.endpoint.url, lambda name: acting(root, people[name])
        hr = {"kind": "http", "url": f"{url}/{SETTING}"}
        setups.add_setup(as_("owner"), "agents", "hr", hr)
        setups.add_setup(as_("stranger"), "agents", "other", {"kind": "http", "url": url})
        for name, role in (("starter", Role.MAKER), ("maker", Role.MAKER), ("viewer", Role.VIEWER)):
            sharing.share_agent(root, "hr", people[name].id, role)
        setups.add_setup(as_("starter"), "profiles", "mine", {"kind": "token", "token": "a-private-token"})
        setups.add_setup(root, "rubrics", "tone", RUBRIC)
        stored = editing.create_set(
            root, "hr", {"name": "Set"}, [{"ask": QUESTION, "checks": [{"equals": "x"}]}]
        )
        starter = as_("starter")
        base, run = (
            asyncio.run(carry_out(starter, plan_stored(starter, stored, RunOptions()))) for _ in "12"
        )
        root.store.runs.update(run.id, status=RunStatus.ABORTED, message=f"It said {REPLY}")
        root.store.runs.set_stage(run.id, "dataverse", Stage(status="error", message=f"It said {REPLY}"))
        setups.add_setup(root, "judge", "judge", {"base_url": url, "model": "m"})
        return {
            "set_id": stored.id,
            "case_id": read_set(root, stored).cases[0].id,
            "run_id": run.id,
            "base": base.id,
            "schedule_id": schedules.add_schedule(starter, "hr", stored.id, "0 5 * * *", "UTC").id,
            "webhook_id": webhooks.add_webhook(as_("owner"), "hr", url).id,
        }

    def _enrol(self, root, people):
        new = person(root, "new")
        return {
            "account_id": people["starter"].id,
            "token_id": credentials.list_tokens(root, people["starter"].id)[0].id,
            "principal": people["viewer"].id,
            "new": new.id,
            "invitation": accounts.invite(root, new.id),
        }

    def _generate(self):
        """A generation of the starter's that has ended."""
        api, headers = self.served.api, self.tokens["starter"]
        faq, asked = ("faq.md", f"Q: {QUESTION}?\nA: Yes.".encode()), {"agent": "hr", "background": True}
        started = api.post("/generations", files={"files": faq}, data=asked, headers=headers).json()["id"]
        assert api.post(f"/generations/{started}/stop", headers=headers).json()["set_id"]
        return started

    def open_chat(self):
        """A new chat of the starter's, which holds a private reply."""
        api, headers = self.served.api, self.tokens["starter"]
        chat_id = api.post("/chats", json={"agent": "hr"}, headers=headers).json()["id"]
        assert REPLY in api.post(f"/chats/{chat_id}/turns", json={"ask": QUESTION}, headers=headers).text
        self.put_back()
        return chat_id

    def _data_version(self):
        return self._live.execute("PRAGMA data_version").fetchone()

    def put_back(self):
        """Undoes all that was stored, and says whether anything was, or the agent was called."""
        stored, called = self._data_version() != self._version, bool(self.endpoint.calls)
        if stored:
            self._saved.backup(self._live)
            self._version = self._data_version()
        self.endpoint.calls.clear()
        return stored or called

    def close(self):
        self._live.close()
        self._saved.close()


@contextmanager
def furnished(folder):
    with Endpoint() as endpoint, team_server(folder) as served:
        threading.Thread(target=endpoint.serve_forever, args=(0.01,), daemon=True).start()
        with closing(World(served, endpoint)) as world:
            yield world
        endpoint.shutdown()
