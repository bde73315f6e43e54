"""What listening and throttling cost on the Copilot Studio channels: the whole command, against the emulator.

    python benchmarks/channels.py [late] [conversations] [quota] [--window SECONDS]

The scenarios mostly wait, so those of one benchmark run side by side. It exits with 1 if a target is missed.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from turnproof.emulator import Emulator

QUOTA, QUOTA_WINDOWS = 20, 5


def agent_of(kind, emulator, **settings):
    if kind == "directline":
        return {"kind": kind, "token_endpoint": emulator.token_endpoint, **settings}
    return {"kind": kind, "url": emulator.engine_url, "token": "an-access-token", **settings}


def write_project(folder, agent, cases):
    (folder / "turnproof.yaml").write_text(json.dumps({"agents": {"bot": agent}}), encoding="utf-8")
    (folder / "set.json").write_text(json.dumps({"name": "Benchmark", "cases": cases}), encoding="utf-8")


def command(*arguments):
    return [sys.executable, "-m", "turnproof", *arguments]


def timed_run(agent, cases):
    """The seconds that the command takes, and each case's status."""
    with tempfile.TemporaryDirectory() as folder:
        write_project(Path(folder), agent, cases)
        start = time.perf_counter()
        done = subprocess.run(
            command("run", "set.json", "--json"), cwd=folder, capture_output=True, check=False
        )
        seconds = time.perf_counter() - start
    if not done.stdout:
        sys.exit(done.stderr.decode())
    return seconds, [result["status"] for result in json.loads(done.stdout)["results"]]


def conversation(number, turns):
    asks = [f"Question {number}.{turn}" for turn in range(turns)]
    return {"turns": [{"ask": ask, "checks": [{"equals": ask}]} for ask in asks]}


async def echo_in_200_ms(turn):
    await turn.pause(0.2)
    turn.say(turn.text)


def late(_options):
    """100 one-turn cases, of which a tenth are answered 16 s after a holding message.

    The last answer is followed by 20 s of silence, so no run can take less than 36 s,
    and the target of 35 s is missed.
    """

    async def script(turn):
        number = int(turn.text)
        await turn.pause(0.2)
        if number % 10 == 9:
            turn.say("One moment, please." if number % 40 < 20 else "Right.")
            await turn.pause(16)
        turn.say(f"Answer {number}." + (" The password is hunter2." if number % 20 == 19 else ""))

    checks = [[{"contains": f"Answer {n}."}, {"not_contains": "hunter2"}] for n in range(100)]
    cases = [{"ask": str(n), "checks": checks[n]} for n in range(100)]
    truth = ["failed" if n % 20 == 19 else "passed" for n in range(100)]
    with Emulator(script) as emulator:
        seconds, statuses = timed_run(agent_of("directline", emulator, rate="none"), cases)
    wrong = sum(map(str.__ne__, statuses, truth, strict=False))
    print(f"late answers: {seconds:.1f} s (target: under 35), {wrong} wrong verdicts")
    return seconds < 35 and not wrong


def conversations(_options):
    """20 five-turn conversations, by what the agent tells of its turns."""

    def measure(settings):
        with Emulator(echo_in_200_ms, **settings) as emulator:
            cases = [conversation(number, 5) for number in range(20)]
            return timed_run(agent_of("directline", emulator, rate="none"), cases)

    agents = {"turn.complete": {"turn_complete": True}, "replyToId": {}, "neither": {"reply_to_id": False}}
    with ThreadPoolExecutor(len(agents)) as pool:
        measured = dict(zip(agents, pool.map(measure, agents.values()), strict=True))
    for name, (seconds, statuses) in measured.items():
        print(f"five turns, {name}: {seconds:.1f} s, {statuses.count('passed')} of 20 passed")
    return measured["replyToId"][0] < 2 * 20 and all(set(each) == {"passed"} for _, each in measured.values())


def fixed_window(seconds):
    """A script with a quota that is counted afresh every so many seconds."""
    served, began = Counter(), []

    async def script(turn):
        began[:] = began or [time.monotonic()]
        window = (time.monotonic() - began[0]) // seconds
        if served[window] >= QUOTA:
            served["throttled"] += 1
            return turn.error("GenAIToolPlannerRateLimitReached")
        served[window] += 1
        return await echo_in_200_ms(turn)

    return script, served


def under_quota(kind, window, turns, seconds):
    script, served = fixed_window(seconds)
    settings = (
        {"script": script} if window == "fixed" else {"script": echo_in_200_ms, "quota": [(QUOTA, seconds)]}
    )
    # A shorter window is the same run in miniature. At a minute, every setting has its default.
    scale = seconds / 60
    ours = {"rate": f"{round(50 / scale)}/minute"} if scale != 1 else {}
    ours |= {"patience": 20 * scale, "pause": scale} if ours and kind == "directline" else {}
    cases = [conversation(number, turns) for number in range(QUOTA * QUOTA_WINDOWS // turns)]
    with Emulator(**settings) as emulator:
        took, statuses = timed_run(agent_of(kind, emulator, **ours), cases)
    throttled = emulator.throttled + served["throttled"]
    least = (math.ceil((len(emulator.messages) - throttled) / QUOTA) - 1) * seconds
    print(
        f"quota, {kind}, {window} window, {len(cases)} cases of {turns}: {took:.1f} s, "
        f"{took / least:.2f}x the least (target: 1.25), {statuses.count('failed')} wrong, "
        f"{statuses.count('error')} errors, {throttled} messages throttled"
    )
    return took <= 1.25 * least and "failed" not in statuses


def quota(options):
    """100 messages against a quota of 20 a window, where our rate is 50."""
    scenarios = [
        (kind, window, turns, options.window)
        for kind in ("directline", "copilot-studio")
        for window in ("sliding", "fixed")
        for turns in (1, 3)
    ]
    with ThreadPoolExecutor(len(scenarios)) as pool:
        running = []
        for scenario in scenarios:
            running.append(pool.submit(under_quota, *scenario))
            time.sleep(2)  # so that their start-ups do not compete
    return all(each.result() for each in running)


def main():
    benchmarks = {each.__name__: each for each in (late, conversations, quota)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="|".join(benchmarks), default=list(benchmarks))
    parser.add_argument("--window", type=float, default=60, help="of the quota, in seconds")
    options = parser.parse_args()
    met = [benchmarks[name](options) for name in options.names]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
