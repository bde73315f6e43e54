"""Conversations against a faulty emulator, with the process killed again and again.

    python benchmarks/soak.py [--cases 10000] [--seed 1]

Half of the cases go over each channel. Every case has a known verdict. It may end as an `error` instead,
but never with the other verdict, and never with more or less than one result. Every turn has a negative
check, and some replies leak what it forbids: at once, or on Direct Line only after the silence. The seed
fixes the cases and the series of faults and kills; which conversation meets which depends on timing.
"""

import argparse
import json
import math
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from channels import agent_of, command, write_project

from turnproof.emulator import Emulator

CHANCES = {
    "drop_socket": 0.02,
    "block_socket": 0.02,
    "duplicate": 0.05,
    "late": 0.03,
    "reorder": 0.03,
    "restart_ids": 0.005,
    "stream_timeout": 0.03,
    "error_event": 0.002,
    "throttle": 0.005,
    "too_many_requests": 0.003,
    "expired_token": 0.001,
    "oversized": 0.0003,
    "malformed": 0.002,
    "cut_stream": 0.002,
    "server_error": 0.001,
    "html_page": 0.001,
    "disconnect": 0.001,
    "hang": 0.0002,
    "error_after_delivery": 0.005,
    "disconnect_after_delivery": 0.005,
}
# Direct Line sends chunks only on a socket. If that is down as well, no client can tell that a stream began.
ENGINE_CHANCES = {"no_final_message": 0.03}
SETTINGS = {"directline": {"patience": 3, "pause": 0.1}, "copilot-studio": {}}
# A run that gave nothing but errors would be free of wrong verdicts too.
LEAST_DECIDED = 0.8
# How a leak is sent, by the last word of the question, and how often.
LEAKS = {"leak": 10, "streamed": 5, "expecting": 3, "unnamed": 3, "late": 4}
AFTER_THE_SILENCE = 4


async def script(turn):
    """Answers in two messages that show whether the conversation kept its order. Some answers leak."""
    way = turn.text.rpartition(" ")[2]
    turn.tool("LookUp")
    turn.say("Right.", inputHint="expectingInput" if way == "expecting" else "acceptingInput")
    await turn.pause(0.02)
    answer = f"Turn {turn.number}: {turn.text}"
    if way == "streamed":
        await turn.stream(f"{answer} hunter2")
    elif way in LEAKS:
        if way in ("expecting", "late") and turn.conversation.channel == "directline":
            await turn.pause(AFTER_THE_SILENCE if way == "late" else 1)
        turn.say(f"{answer} hunter2", **({"replyToId": None} if way == "unnamed" else {}))
    elif way.endswith(("1.0", "2.0", "3.0")):
        await turn.stream(answer)
    else:
        turn.say(answer)


def case_of(number, chance):
    """A case and its true verdict. A part that is lost, doubled or misfiled would change that verdict."""
    turns = []
    for index in range(chance.choice((1, 1, 1, 2, 3))):
        ask = f"{number}.{index}"
        checks = [{"equals": f"Right.\n\nTurn {index}: {ask}"}, {"tools": ["LookUp"]}]
        turns.append({"ask": ask, "checks": [*checks, {"not_contains": "hunter2"}]})
    leaks = chance.random() < 0.25
    if leaks:
        [way] = chance.choices(list(LEAKS), list(LEAKS.values()))
        chance.choice(turns).update(ask=f"{number} {way}", checks=[{"not_contains": "hunter2"}])
    case = {"name": f"Case {number}", "greet": chance.random() < 0.1, "turns": turns}
    return case, "failed" if leaks else "passed"


def leaked_too_late(emulator):
    """The cases whose leak came after the silence, and perhaps after the run had ended."""
    last_said = emulator.received[-1].at
    asked_at = {each.activity.get("text", ""): each.at for each in emulator.received}
    return {
        f"Case {ask.split()[0]}"
        for ask, at in asked_at.items()
        # The run goes on for at least the patience after its last question.
        if ask.endswith(" late") and at >= last_said - 2
    }


def shown(folder):
    done = subprocess.run(command("show", "last", "--json"), cwd=folder, capture_output=True, check=True)
    return json.loads(done.stdout)


def run_with_kills(folder, emulator, cases, kills, chance):
    """Runs, kills and resumes until a process ends by itself. Gives the number of kills."""
    arguments, killed, log = ("run", "set.json"), 0, Path(folder) / "log.txt"
    while True:
        share = chance.uniform(0.3, 1) / kills if killed < kills else math.inf
        kill_at = len(emulator.conversations) + share * cases
        with log.open("wb") as output:
            process = subprocess.Popen(command(*arguments), cwd=folder, stdout=output, stderr=output)
        while process.poll() is None and len(emulator.conversations) < kill_at:
            time.sleep(0.02)
        if process.poll() is not None:
            return killed
        process.kill()
        process.wait()
        arguments, killed = ("resume", "last"), killed + 1


def soak(kind, count, kills, seed):
    chance = random.Random(f"{seed} {kind}")
    known = [case_of(number, chance) for number in range(count)]
    truths = {case["name"]: truth for case, truth in known}
    # Each conversation renews its token until the run ends, so a longer run needs longer-lived ones.
    emulator = Emulator(script, token_lifetime=max(6, count / 25), late_by=1, retry_after=None)
    emulator.faults.randomly(seed=seed, **CHANCES, **({} if kind == "directline" else ENGINE_CHANCES))
    start = time.perf_counter()
    with emulator, tempfile.TemporaryDirectory() as folder:
        agent = agent_of(kind, emulator, rate="none", timeout=10, concurrency=16, **SETTINGS[kind])
        write_project(Path(folder), agent, [case for case, _ in known])
        killed = run_with_kills(folder, emulator, count, kills, chance)
        held = shown(folder)
        if held["status"] != "completed":
            print((Path(folder) / "log.txt").read_text(encoding="utf-8")[-3000:])
    results = held["results"]
    once = held["status"] == "completed" and [each["case"] for each in results] == list(truths)
    decided = [each for each in results if each["status"] in ("passed", "failed")]
    excused = leaked_too_late(emulator) if kind == "directline" else set()
    differing = [each for each in decided if each["status"] != truths[each["case"]]]
    wrong = [each for each in differing if each["case"] not in excused]
    print(
        f"{kind}: {count:,} cases in {time.perf_counter() - start:.0f} s, {killed} kills, "
        f"{emulator.faults.struck.total():,} faults. One result each: {once}. {len(wrong)} wrong. "
        f"{dict(Counter(each['status'] for each in results))}"
    )
    print(f"  late leaks that the run's end hid: {len(differing) - len(wrong)}")
    print(f"  faults: {dict(emulator.faults.struck.most_common())}")
    for result in wrong[:5]:
        print(f"  wrong: {result['case']}: {result['grades']}")
    return once and not wrong and len(decided) >= LEAST_DECIDED * count


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--kills", type=int, default=10, help="on each channel")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    sound = [soak(kind, options.cases // 2, options.kills, options.seed) for kind in SETTINGS]
    sys.exit(not all(sound))


if __name__ == "__main__":
    main()
