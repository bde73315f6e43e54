"""How often each way of gating raises a false alarm, what it catches, and what it sends.

A seeded simulation: a set has 200 cases, of which 40 pass 50% to 95% of the time and the others always. Each
trial draws those rates, a baseline and a later run. Only the agent is simulated. Which cases are retried, for
how long, and whether the gate is met are decided by the product's own code.

    python benchmarks/confirming.py [--trials 1000] [--seed 1]
"""

import argparse
from collections.abc import Callable
from random import Random
from typing import NamedTuple

from turnproof.model.base import now
from turnproof.model.comparison import Comparison, Side, compare
from turnproof.model.confirmation import Attempt, Confirmation, Retries
from turnproof.model.gates import baseline_objections
from turnproof.model.grades import Status
from turnproof.model.outline import CaseOutcome
from turnproof.model.run import Run, RunSettings, RunStatus
from turnproof.model.summary import Summary
from turnproof.workspace.running.confirming import undecided_cases

CASES, UNSTEADY = 200, 40


class Method(NamedTuple):
    """A way of gating."""

    repeat: int = 1
    confirms: bool = False
    earlier_runs: int = 0
    """How often it has gated the unchanged agent already. The last run that met the gate is the baseline."""


METHODS = {
    "--baseline": Method(),
    "--baseline --confirm": Method(confirms=True),
    "--baseline last --confirm": Method(confirms=True, earlier_runs=5),
    "--baseline --repeat 5": Method(repeat=5),
}


def _stop(rates: list[float], numbers: range) -> list[float]:
    return [0.0 if number in numbers else rate for number, rate in enumerate(rates)]


SCENARIOS: dict[str, Callable[[list[float]], list[float]]] = {
    "Nothing changed": lambda rates: rates,
    "1 steady case stopped passing": lambda rates: _stop(rates, range(UNSTEADY, UNSTEADY + 1)),
    "3 steady cases stopped passing": lambda rates: _stop(rates, range(UNSTEADY, UNSTEADY + 3)),
    "1 unsteady case stopped passing": lambda rates: _stop(rates, range(1)),
    "Every case passes 10% less often": lambda rates: [0.9 * rate for rate in rates],
    "Every case passes 20% less often": lambda rates: [0.8 * rate for rate in rates],
}


class Figures(NamedTuple):
    """One method in one scenario, over all trials."""

    alarms: float
    """The share of runs that missed the gate."""
    named: float | None
    """The share of the cases that stopped passing which were listed as regressed."""
    messages: float
    """As a multiple of one run's, on average."""


def _side(name: str, rates: list[float], repeat: int, random: Random) -> Side:
    passes = [sum(random.random() < rate for _ in range(repeat)) for rate in rates]
    outcomes = [
        CaseOutcome(Status.PASSED if each == repeat else Status.FAILED, each, repeat) for each in passes
    ]
    run = Run(
        id=name, name=name, agent="simulated", set_id=None, set_name="Set", set_version=None, snapshot="same",
        planned=CASES * repeat, settings=RunSettings(repeat=repeat), status=RunStatus.COMPLETED,
        started_by="benchmark", started_at=now(),
    )  # fmt: skip
    summary = Summary(passed=sum(passes), failed=run.planned - sum(passes), repeat=repeat)
    return Side(run, summary, outcomes, list, list, lambda _: {}, snapshot="same")


def _confirm(comparison: Comparison, rates: list[float], random: Random) -> int:
    """Retries in rounds, as a real run does. Gives the number of messages."""
    confirmation = comparison.later.run.settings.confirmation = Confirmation(baseline="base")
    messages = 0
    while numbers := undecided_cases(comparison):
        for number in numbers:
            status = Status.PASSED if random.random() < rates[number] else Status.FAILED
            confirmation.cases.setdefault(number, Retries()).attempts.append(
                Attempt(run="", position=0, status=status)
            )
        messages += len(numbers)
    return messages


def _gate(base: Side, rates: list[float], method: Method, random: Random) -> tuple[Comparison, int]:
    """Makes a run against a baseline. Gives their comparison, and the number of messages."""
    later = _side(f"after {base.run.id}", rates, method.repeat, random)
    retries = _confirm(compare(base, later), rates, random) if method.confirms else 0
    return compare(base, later), later.run.planned + retries


def simulate(scenario: str, method: str, trials: int, seed: int = 1) -> Figures:
    """Gates so many pairs of runs."""
    random, how = Random(seed), METHODS[method]
    alarms = messages = stopped = named = 0
    for _ in range(trials):
        before = [random.uniform(0.5, 0.95) for _ in range(UNSTEADY)] + [1.0] * (CASES - UNSTEADY)
        after = SCENARIOS[scenario](before)
        base = _side("base", before, how.repeat, random)
        for _ in range(how.earlier_runs):
            earlier, _ = _gate(base, before, how, random)
            if not baseline_objections(earlier):
                base = earlier.later
        comparison, sent = _gate(base, after, how, random)
        messages += sent
        alarms += bool(baseline_objections(comparison))
        stopped += after.count(0.0)
        named += sum(after[place.after or 0] == 0 for place in comparison.places["regressed"])
    return Figures(alarms / trials, named / stopped if stopped else None, messages / trials / CASES)


def main() -> None:
    """Prints a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print("| Scenario | Method | Gate missed | Stopped cases named | Messages |\n|---|---|--:|--:|--:|")
    for scenario in SCENARIOS:
        for method in METHODS:
            alarms, named, messages = simulate(scenario, method, arguments.trials, arguments.seed)
            cases = "" if named is None else f"{named:.1%}"
            print(f"| {scenario} | `{method}` | {alarms:.1%} | {cases} | {messages:.2f}x |", flush=True)


if __name__ == "__main__":
    main()
