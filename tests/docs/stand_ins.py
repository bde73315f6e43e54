"""What the manual's reader is taken to have: services, here on loopback, and some files."""

import json
from contextlib import AsyncExitStack, ExitStack, contextmanager
from dataclasses import dataclass

from tests.agents import a2a_server
from tests.cli.test_generate import FAQ, topic
from tests.generate.conftest import Author
from tests.generate.documents import pdf, xlsx, zipped
from tests.identity.tenant import jwt
from tests.judges.scripted import says, scripted_judge
from turnproof.emulator import Emulator
from turnproof.emulator.help_desk import greet, help_desk
from turnproof.library.blocking import LoopThread

TOKEN = jwt(sub="reader", exp=2**33)
_APPROVAL = {"answered": True, "score": 100, "grade": 5, "word": "ready", "rationale": "It is so."}


async def agent(turn):
    """The demo's help desk, with a connector and a form."""
    if turn.text == "List my files":
        if turn.require_consent("OneDrive"):
            turn.say("You have budget.xlsx.")
    elif turn.text == "Order a laptop":
        order = {"type": "Action.Submit", "title": "Place order"}
        turn.say(card={"body": [{"type": "Input.Text", "id": "model"}], "actions": [order]})
    elif turn.value == {"model": "16"}:
        turn.say("Ordered, as REQ-1.")
    elif not turn.event:
        await help_desk(1)(turn)


def model(author):
    """Chats, writes cases, and as a judge takes the kindest choice."""

    def answer(call):
        if "response_format" not in call.body:
            return says("Hello.")(call)
        fields = call.body["response_format"]["json_schema"]["schema"]["properties"]
        if fields.keys() & {"cases", "sound"}:
            return author(call)
        first = {name: field["enum"][0] for name, field in fields.items() if "enum" in field}
        return says(json.dumps(first | {name: _APPROVAL[name] for name in fields.keys() & _APPROVAL}))(call)

    return answer


@dataclass
class Services:
    emulator: Emulator
    model_url: str
    a2a_url: str

    @property
    def judge(self):
        return {"base_url": self.model_url, "model": "scripted"}

    @property
    def engine(self):
        return {"kind": "copilot-studio", "url": self.emulator.engine_url, "token": TOKEN, "rate": "none"}

    def redirected(self, settings, endpoint, tenant):
        """Settings with our addresses and accounts in place of the example's."""
        agents = {name: self._agent(each, endpoint) for name, each in settings.get("agents", {}).items()}
        profiles = {name: _profile(each, tenant) for name, each in settings.get("profiles", {}).items()}
        judge = settings.get("judge", self.judge)
        # The built-in judge is a download of 5 GB, so the scripted one stands in for it.
        judge = self.judge if judge == "local" else judge | {"base_url": self.model_url}
        return settings | {
            "agents": agents or {"helpdesk": self.engine},
            "profiles": profiles,
            "judge": judge,
        }

    def _agent(self, settings, endpoint):
        emulator = self.emulator
        ours = {
            "http": {"url": endpoint.url + ("/stream" if "stream" in settings else "")},
            "openai": {"base_url": self.model_url},
            "a2a": {"url": self.a2a_url},
            "directline": {"token_endpoint": emulator.token_endpoint}
            if "token_endpoint" in settings
            else {"url": emulator.url, "region": None},
            # Such an agent's own sign-in goes only to Microsoft's hosts.
            "copilot-studio": {
                "connection_string": f"{emulator.engine_url}/conversations?api-version=2022-03-01-preview",
                "token": TOKEN,
                "tenant_id": None,
                "client_id": None,
            },
        }.get(settings["kind"], {})
        if sources := settings.get("evidence"):
            place = {"url": emulator.url}
            app = {"app_insights": {"app_id": emulator.settings.app_id}}
            late = {
                name: each | place | app.get(name, {}) for name, each in sources.items() if name != "otlp"
            }
            ours["evidence"] = sources | late
        return {name: value for name, value in (settings | ours).items() if value is not None}


def _profile(settings, tenant):
    if (kind := settings.get("kind", "user")) == "token":
        return settings
    tenant.person = settings.get("username", tenant.person)
    return settings | {name: value for name, value in tenant.settings(kind).items() if name != "scope"}


@contextmanager
def services():
    with ExitStack() as stack:
        emulator = stack.enter_context(Emulator(agent, greeting=greet, turn_complete=True, secret=TOKEN))
        thread, servers = stack.enter_context(LoopThread()), AsyncExitStack()
        stack.callback(lambda: thread.call(servers.aclose()))
        scripted = thread.call(servers.enter_async_context(scripted_judge()))
        scripted.will(model(Author()))
        yield Services(
            emulator, f"{scripted.url}/v1", thread.call(servers.enter_async_context(a2a_server.serving()))
        )


def write_files(folder):
    """The files that examples name without showing them."""
    clone = {"settings.mcs.yml": "displayName: Desk", "topics/Pay.mcs.yml": topic("Pay", "payslip", "my pay")}
    table = xlsx(Questions=[["Question", "Expected response"], ["What does a laptop cost?", "900 euros."]])
    labels = "".join(f"Leave?,25 days,{days} days,{days == 25}\n" for days in (25, 12))
    files = {
        "questions.csv": "question,expected\nHow many days of leave do I get?,25 days\n",
        "labelled.csv": "question,expected,response,label\n" + labels,
        "tests.xlsx": table,
        "prices.xlsx": table,
        "handbook.pdf": pdf(["Staff get 25 days of leave a year, and may carry five of them over."] * 12),
        "faq.md": FAQ,
        "HelpDesk_1_0.zip": zipped(clone),
        "bot.py": "def reply(ask):\n    return ask\n",
        **{f"HelpDesk/{name}": text for name, text in clone.items()},
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
