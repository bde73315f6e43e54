"""Answers a narrow question from the language model's state, and weighs that against the small models."""

import hashlib
import json
import math
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from turnproof.judges.builtin.download import JUDGE
from turnproof.judges.builtin.language_model import Array, ChatPrompt, LanguageModel
from turnproof.judges.builtin.questions import INSTRUCTIONS, PROBED_LAYERS, ProbeName, Question
from turnproof.judges.settings import JudgementCache


@dataclass(frozen=True)
class Probe:
    """What `benchmarks/fit_judge.py` fitted for one kind of question."""

    direction: list[float]
    """The log-odds of "yes" are the dot product of this and the state, plus `offset`."""
    offset: float
    blend: tuple[float, float, float] = (0, 1, 0)
    """The weights of the small models' log-odds and of the probe's, and a constant."""
    with_odds: tuple[float, float, float] = (1, 0, 0)
    """The weights of the probe's log-odds and of those of the word "Yes", and a constant."""

    def blended(self, small_score: float, log_odds: float) -> float:
        """The log-odds that both give together."""
        of_small, of_probe, constant = self.blend
        return of_small * log_odds_of(small_score) + of_probe * log_odds + constant


def log_odds_of(score: float) -> float:
    """Of a score from 0 to 100. The ends are pulled in, since no grader is ever certain."""
    share = min(max(score, 2), 98) / 100
    return math.log(share / (1 - share))


def score_of(log_odds: float) -> float:
    """From 0 to 100, where 50 is even odds."""
    return round(50 + 50 * math.tanh(log_odds / 2), 1)


def unit_state(model: LanguageModel, question: Question) -> Array:
    """The state that a probe reads, at length 1."""
    state = model.state(ChatPrompt(INSTRUCTIONS, question.message), PROBED_LAYERS)
    unit: Array = state / np.linalg.norm(state)
    return unit


def log_odds_of_yes(model: LanguageModel, message: str) -> float:
    """Of the model's own answer. They lean far to "No"."""
    yes, no = model.odds(ChatPrompt(INSTRUCTIONS, message), ["Yes", "No"])
    return math.log(yes / no)


@cache
def _fitted() -> tuple[dict[ProbeName, Probe], str]:
    """The probes, and a digest that changes with them."""
    text = (files(__package__) / "probes.json").read_bytes()
    probes = {name: Probe(**fields) for name, fields in json.loads(text).items()}
    return probes, hashlib.sha256(text).hexdigest()


def probe_for(name: ProbeName) -> Probe:
    """The probe for a kind of question."""
    return _fitted()[0][name]


def ask(question: Question, model: LanguageModel, kept: JudgementCache | None) -> float:
    """The log-odds that the answer is yes. It blocks."""
    request = json.dumps([JUDGE.folder_name, _fitted()[1], question.probe, question.message])
    digest = hashlib.sha256(request.encode()).hexdigest()
    if kept is not None and (body := kept.get(digest)):
        return float(body)
    probe = probe_for(question.probe)
    # The odds go first: the reply has then been through every layer, and is not read again for the probe.
    said = log_odds_of_yes(model, question.in_other_words) if question.in_other_words else 0
    probed = float(unit_state(model, question) @ probe.direction) + probe.offset
    of_probe, of_said, constant = probe.with_odds
    log_odds = of_probe * probed + of_said * said + constant
    if kept is not None:
        kept.put(digest, repr(log_odds))
    return log_odds
