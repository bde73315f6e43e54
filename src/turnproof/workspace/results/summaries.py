"""Deriving a run's figures from its results."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from turnproof.model.figures import declared
from turnproof.model.grades import Status
from turnproof.model.outline import Tally
from turnproof.model.run import Run, RunStatus
from turnproof.model.summary import Counts, Summary
from turnproof.store.database import StoreError
from turnproof.store.store import Store

_SKIPPED = ("skip", Status.SKIPPED)


def summarise(
    tallies: Iterable[tuple[Tally, int, Mapping[str, Sequence[float]]]], repeat: int = 1
) -> Summary:
    """The summary of results, given as each tally with how many have it and their figures."""
    cases: Counter[str] = Counter()
    checks: defaultdict[str, Counter[str]] = defaultdict(Counter)
    tags: defaultdict[str, Counter[str]] = defaultdict(Counter)
    measured: defaultdict[str, list[float]] = defaultdict(list)
    known: Counter[str] = Counter()
    known_by_tag: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for tally, number, figures in tallies:
        on_purpose = {"skipped_on_purpose": number} if (tally.mark, tally.status) == _SKIPPED else {}
        share = {tally.status: number, **on_purpose}
        cases.update(share)
        cases["overruled"] += tally.overruled * number
        cases["close_calls"] += tally.close_calls * number
        for check, status in tally.grades:
            checks[check].update({status: number, **on_purpose})
        for tag in set(tally.tags):
            tags[tag].update(share)
        if tally.mark == "known_issue":
            known.update(share)
            for tag in set(tally.tags):
                known_by_tag[tag].update(share)
        for name, values in figures.items():
            measured[name] += values

    def counted(groups: dict[str, Counter[str]]) -> dict[str, Counts]:
        return {name: Counts.model_validate({**groups[name], "repeat": repeat}) for name in sorted(groups)}

    parts = {
        "checks": counted(checks),
        "tags": counted(tags),
        "figures": {figure.name: figure.summarise(values) for figure, values in declared(measured)},
        "known_issues": {**known, "repeat": repeat} if known else None,
        "known_issues_by_tag": counted(known_by_tag),
        "repeat": repeat,
    }
    return Summary.model_validate({**cases, **parts})


def summaries_of(store: Store, runs: Sequence[Run]) -> list[Summary]:
    """The summary of each run. A finished run's is kept until its results change."""
    kept = store.runs.kept_summaries([run.id for run in runs])
    summaries = []
    for run in runs:
        revision, summary = kept.get(run.id, (0, None))
        if summary is None:
            summary = summarise(store.results.tallies(run.id), run.settings.repeat)
            if run.status != RunStatus.RUNNING:
                with suppress(StoreError):  # reading must work on a full disk
                    store.runs.keep_summary(run.id, revision, summary)
        summaries.append(summary)
    return summaries
