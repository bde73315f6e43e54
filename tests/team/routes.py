"""Who may use each route. A new route needs a row here: who, the route, and what to send.

`{name}` is the agent hr, and the other names in braces are those of `World.names`, in what is sent too.
Those who may must get a success, or else the status in `gives`. All others must be refused.
"""

from tests.team.people import PASSWORD
from tests.team.world import RUBRIC
from turnproof.web.authoring.forms.form import Form
from turnproof.web.authoring.forms.subjects import setup_fields


def as_posted(typed, prefix=""):
    """A form's controls by their paths, as a browser sends them."""
    sent = {}
    for key, value in typed.items():
        if isinstance(value, dict):
            sent |= as_posted(value, f"{prefix}{key}.")
        elif value is True:
            sent[prefix + key] = "on"
        elif value:
            sent[prefix + key] = value.replace("{", "{{").replace("}", "}}")
    return sent


STARTER = {"starter"}
ADMIN = {"admin"}
OWNERS = ADMIN | {"owner"}
MAKERS = OWNERS | {"maker", "starter"}
VIEWERS = MAKERS | {"viewer"}
SIGNED_IN = VIEWERS | {"stranger"}
ANYONE = SIGNED_IN | {"nobody"}
NO_ONE = set()

AGENT = {"kind": "http", "url": "{url}"}
AGENT_FORM = as_posted(Form.showing(setup_fields("agents", "http"), {}).typed) | {"url": "{url}"}
TOKEN = {"kind": "token", "token": "another-token"}
JUDGE = {"base_url": "{url}", "model": "n"}
V1, ASK = {"based_on": 1}, {"ask": "Hi", "checks": ["not_empty"]}
CSV = {"file": ("questions.csv", b"question\nHi\n")}
RECORDED = {"files": ("chats.csv", b"question,response\nHow many days of leave?,You get 25 days.\n")}
REPLIES = {"file": RECORDED["files"]}
NEW_PASSWORD = {"password": "another long phrase", "again": "another long phrase"}


def row(who, route, **how):
    return who, route, how


API = [
    row(SIGNED_IN, "GET /agents"),
    row(SIGNED_IN, "POST /agents", json={"name": "new", "settings": AGENT}),
    row(VIEWERS, "GET /agents/{name}"),
    row(OWNERS, "PUT /agents/{name}", json=V1 | {"settings": AGENT}),
    row(OWNERS, "PATCH /agents/{name}", json={"name": "renamed"}),
    row(OWNERS, "DELETE /agents/{name}"),
    row(SIGNED_IN, "GET /profiles"),
    row(SIGNED_IN, "POST /profiles", json={"name": "new", "settings": TOKEN}),
    row(STARTER, "GET /profiles/{name}", name="mine"),
    row(STARTER, "PUT /profiles/{name}", name="mine", json=V1 | {"settings": TOKEN}),
    row(STARTER, "DELETE /profiles/{name}", name="mine"),
    row(STARTER, "PUT /profiles/{name}/sharing", name="mine", json={"shared": True}),
    row(SIGNED_IN, "GET /rubrics"),
    row(ADMIN, "POST /rubrics", json={"name": "new", "settings": RUBRIC}),
    row(SIGNED_IN, "GET /rubrics/{name}", name="tone"),
    row(ADMIN, "PUT /rubrics/{name}", name="tone", json=V1 | {"settings": RUBRIC}),
    row(ADMIN, "DELETE /rubrics/{name}", name="tone"),
    row(SIGNED_IN, "GET /sign-ins"),
    row(STARTER, "POST /sign-ins/{name}", name="mine", gives=400),
    row(STARTER, "DELETE /sign-ins/{name}", name="mine", gives=400),
    row(NO_ONE, "POST /sign-in-polls", json={"ticket": "not theirs"}),
    row(SIGNED_IN, "GET /judge"),
    row(ADMIN, "PUT /judge", json=V1 | {"settings": JUDGE}),
    row(ADMIN, "DELETE /judge"),
    row(VIEWERS, "POST /connection-tests", json={"name": "hr"}),
    row(OWNERS, "POST /connection-tests", json={"name": "hr", "settings": AGENT}, refusal=422),
    row(STARTER, "POST /connection-tests", json={"section": "profiles", "name": "mine"}),
    row(ADMIN, "POST /connection-tests", json={"section": "judge", "settings": JUDGE}),
    row(SIGNED_IN, "GET /schemas"),
    row(VIEWERS, "POST /chats", json={"agent": "hr"}),
    row(STARTER, "POST /chats", json={"agent": "hr", "profile": "mine"}, gives=400),
    row(STARTER, "GET /chats/{chat_id}"),
    row(STARTER, "POST /chats/{chat_id}/greeting", gives=400),
    row(STARTER, "POST /chats/{chat_id}/turns", json={"ask": "Hi"}),
    row(STARTER, "POST /chats/{chat_id}/cases"),
    row(STARTER, "GET /chats/{chat_id}/recording"),
    row(SIGNED_IN, "DELETE /chats/{chat_id}"),  # it ends only a chat of one's own
    row(SIGNED_IN, "GET /sets"),
    row(MAKERS, "POST /sets", json={"name": "New", "agent": "hr"}),
    row(VIEWERS, "GET /sets/{set_id}"),
    row(MAKERS, "PATCH /sets/{set_id}", json=V1 | {"name": "New"}),
    row(MAKERS, "DELETE /sets/{set_id}", params=V1),
    row(MAKERS, "POST /sets/{set_id}/duplicate"),
    row(ADMIN, "POST /sets/{set_id}/duplicate", json={"agent": "other"}),
    row(VIEWERS, "GET /sets/{set_id}/remarks"),
    row(VIEWERS, "GET /sets/{set_id}/versions"),
    row(MAKERS, "POST /sets/{set_id}/versions/{number}/restore", json=V1),
    row(MAKERS, "POST /sets/{set_id}/versions/{number}/undo", gives=409),
    row(MAKERS, "POST /sets/{set_id}/cases", json=V1 | {"cases": [ASK]}),
    row(VIEWERS, "GET /sets/{set_id}/cases/{case_id}"),
    row(MAKERS, "PUT /sets/{set_id}/cases/{case_id}", json=V1 | {"case": ASK}),
    row(MAKERS, "DELETE /sets/{set_id}/cases/{case_id}", params=V1),
    row(MAKERS, "POST /sets/{set_id}/cases/{case_id}/move", json=V1 | {"position": 0}),
    row(MAKERS, "POST /sets/{set_id}/cases/{case_id}/duplicate", json=V1),
    row(MAKERS, "POST /imports", files=CSV, data={"agent": "hr"}),
    row(VIEWERS, "GET /sets/{set_id}/export"),
    row(SIGNED_IN, "GET /templates", params={"format": "csv"}),
    row(MAKERS, "POST /generations", files=RECORDED, data={"agent": "hr", "kind": "transcripts"}),
    row(STARTER, "GET /generations/{generation_id}"),
    row(STARTER, "POST /generations/{generation_id}/stop"),
    row(VIEWERS, "POST /gradings", files=REPLIES, data={"agent": "hr"}),
    row(ADMIN, "POST /gradings", files=REPLIES),
    row(SIGNED_IN, "GET /runs"),
    row(VIEWERS, "GET /runs", params={"agent": "hr"}),
    row(VIEWERS, "POST /runs", json={"set_id": "{set_id}"}),
    row(ADMIN, "POST /runs", json={"set_id": "{set_id}", "agent": "other"}),
    row(STARTER, "POST /runs", json={"set_id": "{set_id}", "profile": "mine"}, gives=400),
    row(VIEWERS, "GET /runs/{run_id}"),
    row(VIEWERS, "GET /runs/{run_id}", run_id="last"),
    row(VIEWERS, "PATCH /runs/{run_id}", json={"name": "New"}),
    row(VIEWERS, "DELETE /runs/{run_id}"),
    row(VIEWERS, "POST /runs/{run_id}/stop"),
    row(STARTER, "POST /runs/{run_id}/resume"),
    row(VIEWERS, "POST /runs/{run_id}/rerun"),
    row(VIEWERS, "POST /runs/{run_id}/again"),
    row(STARTER, "POST /runs/{run_id}/rerun", json={"only": ["error"]}),
    row(STARTER, "POST /runs/{run_id}/regrade"),
    row(STARTER, "POST /runs/{run_id}/confirm", json={"base": "{base}"}, gives=409),  # the run is aborted
    row(VIEWERS, "GET /runs/{run_id}/gate", params={"base": "{base}"}),
    row(VIEWERS, "GET /runs/{run_id}/compare", params={"base": "{base}"}),
    *(
        row(STARTER, "GET /runs/{run_id}/export", params={"format": f})
        for f in ("csv", "json", "xml", "html")
    ),
    row(VIEWERS, "GET /runs/{run_id}/events"),
    row(VIEWERS, "GET /matrix", params={"runs": "{base},{run_id}"}),
    *(
        row(VIEWERS, "GET /matrix/export", params={"runs": "{base},{run_id}", "format": f})
        for f in ("csv", "json", "md", "html")
    ),
    row(VIEWERS, "GET /runs/{run_id}/summary", params={"base": "{base}"}),
    row(STARTER, "GET /runs/{run_id}/results"),
    row(STARTER, "GET /runs/{run_id}/results", params={"q": "it is"}),
    row(STARTER, "GET /runs/{run_id}/results/{position}"),
    row(VIEWERS, "GET /runs/{run_id}/results/{position}/history"),
    row(VIEWERS, "GET /runs/{run_id}/unstable"),
    row(STARTER, "PATCH /runs/{run_id}/results/{position}/grades/{index}/review", json={"verdict": "passed"}),
    row(STARTER, "DELETE /runs/{run_id}/results/{position}/grades/{index}/review"),
    row(NO_ONE, "POST /runs/{run_id}/results/{position}/expect", json={}),  # until the run is shared
    row(STARTER, "GET /runs/{run_id}/review-queue"),
    row(STARTER, "GET /runs/{run_id}/calibration"),
    row(STARTER, "POST /runs/{run_id}/pass-score", json={"check": "meaning", "pass_score": 60}, gives=409),
    row(
        STARTER, "POST /runs/{run_id}/results/{position}/grades/{index}/example", json={"grade": 1}, gives=400
    ),
    row(
        STARTER,
        "POST /runs/{run_id}/results/{position}/grades/{index}/example-trials",
        json={"grade": 1},
        gives=400,
    ),
    row(NO_ONE, "POST /runs/{run_id}/results/{position}/script"),
    row(STARTER, "PUT /runs/{run_id}/sharing", json={"shared": True}),
    row(VIEWERS, "GET /agents/{name}/studio/sets", gives=400),  # the agent is of another kind
    row(VIEWERS, "POST /agents/{name}/studio/runs", json={"set": "Basics"}, gives=400),
    row(VIEWERS, "GET /agents/{name}/studio/runs/{evaluation_id}", evaluation_id="e", gives=400),
    row(VIEWERS, "POST /agents/{name}/studio/runs/{evaluation_id}/verdicts", evaluation_id="e", gives=400),
    row(VIEWERS, "GET /agents/{name}/monitoring"),
    row(OWNERS, "POST /agents/{name}/monitoring", gives=400),  # it has no Dataverse
    row(OWNERS, "POST /agents/{name}/monitoring/logs", files=REPLIES),
    row(STARTER, "POST /runs/{run_id}/results/{position}/case", gives=400),  # it is a run of a test set
    row(VIEWERS, "GET /agents/{name}/schedules"),
    row(VIEWERS, "POST /agents/{name}/schedules", json={"set_id": "{set_id}", "cron": "0 6 * * *"}),
    row(OWNERS | STARTER, "PATCH /agents/{name}/schedules/{schedule_id}", json={"paused": True}),
    row(OWNERS | STARTER, "DELETE /agents/{name}/schedules/{schedule_id}"),
    row(NO_ONE, "DELETE /agents/{name}/schedules/{schedule_id}", name="other"),
    row(OWNERS, "GET /agents/{name}/webhooks"),
    row(OWNERS, "POST /agents/{name}/webhooks", json={"url": "{url}"}),
    row(OWNERS, "POST /agents/{name}/webhooks/{webhook_id}/test"),
    row(OWNERS, "DELETE /agents/{name}/webhooks/{webhook_id}"),
    row(NO_ONE, "DELETE /agents/{name}/webhooks/{webhook_id}", name="other"),
    row(ADMIN, "GET /retention"),
    row(ADMIN, "PUT /retention", json={"days": 30}),
    row(ADMIN, "GET /accounts"),
    row(ADMIN, "POST /accounts", json={"login": "newer"}),
    row(ADMIN | STARTER, "GET /accounts/{account_id}"),
    row(ADMIN, "PATCH /accounts/{account_id}", json={"administrator": True}),
    row(ADMIN, "POST /accounts/{account_id}/invitation", account_id="{new}"),
    row(ADMIN, "POST /accounts/{account_id}/invitation", gives=409),  # it would open the starter's runs
    row(ADMIN | STARTER, "DELETE /accounts/{account_id}/sessions"),
    row(ADMIN | STARTER, "GET /accounts/{account_id}/tokens"),
    row(ADMIN | STARTER, "DELETE /accounts/{account_id}/tokens/{token_id}"),
    row(STARTER, "DELETE /accounts/{account_id}/tokens/{token_id}", account_id="me"),
    row(OWNERS, "GET /agents/{name}/grants"),
    row(OWNERS, "GET /agents/{name}/principals"),
    row(OWNERS, "PUT /agents/{name}/grants/{principal}", json={"role": "owner"}),
    row(OWNERS, "DELETE /agents/{name}/grants/{principal}"),
    row(ADMIN, "GET /hosts"),
    row(ADMIN, "PUT /hosts", json={"hosts": ["127.0.0.1"]}),
    row(ADMIN, "GET /audit"),
    row(SIGNED_IN, "GET /openapi.json"),
    row(SIGNED_IN, "GET /connector.json"),
    row(SIGNED_IN, "GET /docs"),
    row(SIGNED_IN, "GET /docs.js"),
    row(SIGNED_IN, "GET /swagger/{file}", file="swagger-ui.css"),
]

PAGES = [
    row(ANYONE, "GET /health"),
    row(ANYONE, "GET /static/{file}", file="team.css"),
    row(ANYONE, "GET /sign-in"),
    row(ANYONE, "POST /sign-in", data={"login": "stranger", "password": PASSWORD}),
    row(ANYONE, "GET /sign-in/oidc", gives=404),
    row(ANYONE, "GET /sign-in/oidc/callback", gives=404),
    row(ANYONE, "GET /sign-in/welcome", params={"invitation": "{invitation}"}),
    row(ANYONE, "POST /sign-in/welcome", data=NEW_PASSWORD, gives=404),
    row(SIGNED_IN, "POST /sign-out"),
    row(ADMIN | STARTER, "GET /accounts/{account_id}"),
    row(SIGNED_IN, "POST /accounts/me/password", data={"again": "differs"}, gives=422),
    row(STARTER, "POST /accounts/{account_id}/tokens", data={"name": "CI", "days": 1}),
    row(ADMIN | STARTER, "POST /accounts/{account_id}/tokens/{token_id}/revoke"),
    row(ADMIN | STARTER, "POST /accounts/{account_id}/sign-out"),
    row(ADMIN, "POST /accounts/{account_id}/change", data={"administrator": True}),
    row(ADMIN, "POST /accounts/{account_id}/invitation", account_id="{new}"),
    row(ADMIN, "GET /admin/people"),
    row(ADMIN, "GET /admin/applications"),
    row(ADMIN, "POST /admin/accounts", data={"login": "newer"}),
    row(ADMIN, "GET /admin/hosts"),
    row(ADMIN, "POST /admin/hosts", data={"listed": "127.0.0.1"}),
    row(ADMIN, "GET /admin/audit"),
    row(OWNERS, "GET /agents/{name}/sharing"),
    row(OWNERS, "POST /agents/{name}/sharing", data={"group": "qa"}),
    row(OWNERS, "POST /agents/{name}/sharing/remove", data={"principal": "{principal}"}),
    row(STARTER, "POST /runs/{run_id}/sharing", data={"shared": True}),
    row(SIGNED_IN, "GET /"),
    row(SIGNED_IN, "GET /agents"),
    row(SIGNED_IN, "GET /connect"),
    row(SIGNED_IN, "POST /connect", params={"kind": "http"}, data=AGENT_FORM | {"name": "newer"}),
    row(VIEWERS, "GET /agents/{name}"),
    row(VIEWERS, "GET /agents/{name}/settings"),
    row(OWNERS, "POST /agents/{name}/settings", data=AGENT_FORM | {"_based_on": 1}),
    row(SIGNED_IN, "GET /settings"),
    row(SIGNED_IN, "GET /settings/{section}", section="profiles"),
    row(ADMIN, "GET /settings/{section}", section="rubrics"),
    row(SIGNED_IN, "POST /settings/{section}", section="profiles", data=TOKEN | {"name": "new"}),
    row(ADMIN, "POST /settings/{section}", section="judge", data=JUDGE, gives=422),
    row(STARTER, "GET /settings/{section}/{name}", section="profiles", name="mine"),
    row(
        ADMIN, "POST /settings/{section}/{name}", section="judge", name="judge", data=JUDGE | {"_based_on": 1}
    ),
    row(OWNERS, "POST /setups/{section}/delete", section="agents", data={"name": "hr"}),
    row(ADMIN, "POST /setups/judge/built-in", gives=409),
    row(OWNERS, "POST /setups/agents/rename", data={"name": "hr", "new_name": "renamed"}),
    row(VIEWERS, "POST /setups/{section}/test", section="agents", data={"name": "hr"}),
    row(STARTER, "POST /setups/profiles/share", data={"name": "mine", "shared": "1"}),
    row(STARTER, "POST /setups/profiles/sign-in", data={"name": "mine"}, gives=400),
    row(STARTER, "POST /setups/profiles/sign-in-with-code", data={"name": "mine"}, gives=400),
    row(SIGNED_IN, "GET /setups/profiles/signed-in", gives=404),
    row(STARTER, "POST /setups/profiles/sign-out", data={"name": "mine"}, gives=400),
    row(VIEWERS, "GET /agents/{name}/studio"),
    row(VIEWERS, "POST /agents/{name}/studio", data={"set_id": "s"}, gives=400),
    row(VIEWERS, "GET /agents/{name}/studio/{evaluation_id}", evaluation_id="e"),
    row(VIEWERS, "POST /agents/{name}/studio/{evaluation_id}", evaluation_id="e", gives=400),
    row(VIEWERS, "GET /agents/{name}/chat"),
    row(VIEWERS, "POST /agents/{name}/chat", data={"ask": "Hi"}),
    row(SIGNED_IN, "POST /agents/{name}/chat/new"),  # it ends only a chat of one's own
    row(STARTER, "GET /agents/{name}/chat/recording"),
    row(MAKERS, "GET /agents/{name}/sets/new", params={"way": "chat"}),
    row(MAKERS, "POST /agents/{name}/sets/new/file", files=CSV, data={"_do": "save"}),
    row(
        MAKERS,
        "POST /agents/{name}/sets/new/generate",
        files=RECORDED,
        data={"kind": "transcripts", "count": 5},
    ),
    row(STARTER, "GET /generations/{generation_id}"),
    row(STARTER, "GET /generations/{generation_id}/again"),
    row(STARTER, "POST /generations/{generation_id}/stop"),
    row(MAKERS, "POST /agents/{name}/sets/new/hand", data={"name": "New"}),
    row(STARTER, "POST /agents/{name}/sets/new/from-chat"),
    row(MAKERS, "POST /agents/{name}/sets/new/sample"),
    row(VIEWERS, "GET /sets/{set_id}"),
    row(
        MAKERS,
        "POST /sets/{set_id}",
        data={"_based_on": 1, "turns": "", "turns.0.does": "ask", "turns.0.ask": "Hi"},
    ),
    row(MAKERS, "POST /sets/{set_id}/cases", data=V1 | {"do": "delete:{case_id}"}),
    row(VIEWERS, "GET /sets/{set_id}/settings"),
    row(MAKERS, "POST /sets/{set_id}/settings", data={"_based_on": 1, "name": "New"}),
    row(MAKERS, "POST /sets/{set_id}/reviewed", data=V1),
    row(VIEWERS, "GET /sets/{set_id}/versions"),
    row(VIEWERS, "GET /sets/{set_id}/unstable"),
    row(MAKERS, "POST /sets/{set_id}/restore", data=V1 | {"number": 1}),
    row(MAKERS, "POST /sets/{set_id}/undo", data={"number": 1}, gives=409),
    row(MAKERS, "POST /sets/{set_id}/duplicate"),
    row(MAKERS, "POST /sets/{set_id}/delete", data=V1),
    row(VIEWERS, "GET /sets/{set_id}/runs"),
    row(VIEWERS, "POST /sets/{set_id}/runs"),
    row(VIEWERS, "POST /runs/{run_id}/again"),
    row(VIEWERS, "GET /agents/{name}/schedules"),
    row(VIEWERS, "POST /agents/{name}/schedules", data={"set_id": "{set_id}", "cron": "0 6 * * *"}),
    row(OWNERS | STARTER, "POST /agents/{name}/schedules/{schedule_id}/pause", data={"paused": True}),
    row(OWNERS | STARTER, "POST /agents/{name}/schedules/{schedule_id}/delete"),
    row(OWNERS, "POST /agents/{name}/webhooks", data={"address": "{url}"}),
    row(OWNERS, "POST /agents/{name}/webhooks/{webhook_id}/test"),
    row(OWNERS, "POST /agents/{name}/webhooks/{webhook_id}/delete"),
    row(SIGNED_IN, "GET /runs"),
    row(VIEWERS, "GET /runs/{run_id}"),
    row(STARTER, "GET /runs/{run_id}", params={"q": "it is"}),
    row(VIEWERS, "GET /runs/{run_id}/compare", params={"base": "{base}", "show": "all"}),
    row(STARTER, "POST /runs/{run_id}/confirm", data={"base": "{base}"}, gives=409),  # the run is aborted
    row(VIEWERS, "GET /runs/{run_id}/compare.html", params={"base": "{base}"}),
    row(VIEWERS, "GET /runs/{run_id}/status"),
    row(VIEWERS, "GET /matrix", params={"runs": "{base},{run_id}"}),
    row(SIGNED_IN, "GET /matrix/chosen"),  # it only redirects
    row(VIEWERS, "POST /runs/{run_id}/rename", data={"name": "New"}),
    row(VIEWERS, "POST /runs/{run_id}/stop"),
    row(VIEWERS, "POST /runs/{run_id}/delete"),
    row(VIEWERS, "POST /runs/{run_id}/rerun"),
    row(STARTER, "POST /runs/{run_id}/regrade"),
    row(STARTER, "GET /runs/{run_id}/regrade"),
    row(VIEWERS, "GET /agents/{name}/monitoring"),
    row(OWNERS, "POST /agents/{name}/monitoring", files=REPLIES, data={"sample": 5}),
    row(STARTER, "POST /runs/{run_id}/cases/{number}/add", gives=400),  # it is a run of a test set
    row(SIGNED_IN, "GET /grade"),
    row(VIEWERS, "POST /grade", files=REPLIES, data={"agent": "hr", "_do": "grade"}),
    row(STARTER, "POST /runs/{run_id}/resume"),
    row(STARTER, "GET /runs/{run_id}/review"),
    row(STARTER, "GET /runs/{run_id}/review", params={"queue": "1.1"}),
    row(STARTER, "POST /runs/{run_id}/review", params={"queue": "1.1"}, data={"verdict": "passed"}),
    row(STARTER, "GET /runs/{run_id}/calibration"),
    row(STARTER, "POST /runs/{run_id}/calibration", data={"check": "meaning", "pass_score": 60}),
    row(STARTER, "GET /runs/{run_id}/cases/{number}/grades/{grade}/example", gives=400),
    row(STARTER, "POST /runs/{run_id}/cases/{number}/grades/{grade}/example", data={"level": 1}, gives=400),
    row(STARTER, "GET /runs/{run_id}/cases/{number}"),
    row(STARTER, "GET /runs/{run_id}/cases/{number}/transcript"),
    row(STARTER, "GET /runs/{run_id}/cases/{number}/transcript.json"),
    row(STARTER, "POST /runs/{run_id}/cases/{number}/grades/{grade}", data={"verdict": "passed"}),
    row(NO_ONE, "POST /runs/{run_id}/cases/{number}/turns/{turn}/expect"),  # until the run is shared
    row(NO_ONE, "POST /runs/{run_id}/cases/{number}/script"),
]

ROWS = [*((who, route.replace(" ", " /api/v1"), how) for who, route, how in API), *PAGES]
