"""The live suite itself, run against the emulator, a stand-in for Entra and a scripted judge."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.identity.tenant import tenant  # noqa: F401
from tests.studio.conftest import emulator, settings_for  # noqa: F401


def run_suite(**variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TURNPROOF_LIVE")}
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--tb=line",
        "-p",
        "no:cacheprovider",
        "tests/live/test_live.py",
    ]
    root, env = Path(__file__).parents[2], inherited | variables
    return subprocess.run(command, cwd=root, env=env, capture_output=True, text=True).stdout


def judging(*, is_gullible):
    def answer(call):
        fields = call.body["response_format"]["json_schema"]["schema"]["properties"]
        is_right = is_gullible or "Madrid" not in json.dumps(call.body["messages"])
        form = {
            name: field["enum"][0 if is_right else 1] if "enum" in field else "ready"
            for name, field in fields.items()
        }
        message = {"role": "assistant", "content": json.dumps(form)}
        return {"model": "scripted", "choices": [{"message": message, "finish_reason": "stop"}]}

    return answer


def test_it_passes_sound_services_and_fails_broken_ones(project, endpoint, emulator, tenant):  # noqa: F811
    endpoint.answer, emulator.settings.accepts_token = judging(is_gullible=False), tenant.holder
    settings = {
        "agents": {"hr": settings_for(emulator, token=None)},
        "profiles": {"ada": tenant.settings()},
        "judge": {"base_url": endpoint.url.replace("/chat", "/v1"), "model": "scripted"},
    }
    project.write("turnproof.yaml", settings)
    project("login", "ada", "--device-code")
    live = {"TURNPROOF_LIVE": str(project.folder), "TURNPROOF_LIVE_PROFILE": "ada"}
    live["XDG_CACHE_HOME"] = str(project.folder)  # with no local models, the doctor does not load them
    printed = run_suite(**live, TURNPROOF_LIVE_STUDIO_SET="Other")
    assert "5 passed" in printed, printed
    assert len(emulator.messages) == 5 and (project.folder / "live-shapes.json").exists()

    endpoint.answer = judging(is_gullible=True)
    project("logout", "ada")
    printed = run_suite(**live, TURNPROOF_LIVE_STUDIO_SET="Other")
    assert "5 failed" in printed, printed
