"""Fits the classifier of descriptions: python benchmarks/fit_descriptions.py LABELS_FOLDER

Descriptions come from expectations.txt alone. More answers come from the labelled files.
"""

import argparse
import json
import random
from collections import Counter
from pathlib import Path

import numpy as np
from labelled import is_held_out, read_rows, written_pairs

from turnproof.judges.local import expectations
from turnproof.judges.local.inference import Embedder
from turnproof.judges.local.prose import read_sentences

_EMBEDDING_SCALE = 6  # a unit vector would count for little beside the word features
_DESCRIPTION_WEIGHT = 3  # a missed description is a wrong verdict, but a false alarm is only `unknown`
_RIDGE = 0.5


def examples(folder: Path) -> list[tuple[str, bool]]:
    """Sentences, and whether each is a description."""
    lines = Path(__file__).with_name("expectations.txt").read_text(encoding="utf-8").splitlines()
    found = [(line[2:], line[0] == "d") for line in lines if line[:2] in ("d ", "a ")]
    for texts, size in (
        ([row.expected for row in read_rows(folder / "meaning.jsonl")], 1200),
        ([row.expected for row in written_pairs("helpdesk")], 200),
        ([row.reply for row in read_rows(folder / "behaviour.jsonl") if not is_held_out(row.group)], 200),
    ):
        sentences = sorted({sentence.text for text in texts for sentence in read_sentences(text)})
        found += [(text, False) for text in random.Random(0).sample(sentences, min(size, len(sentences)))]
    # With the same subject on both sides, only the wording is left to learn from.
    answers = [text for text, is_description in found if not is_description and len(text.split()) >= 6]
    english, chance = [text for text in answers if text.isascii() and " the " in text], random.Random(0)
    for frame in (line[2:] for line in lines if line.startswith("f ")):
        found += [(frame.format(text[0].lower() + text[1:]), True) for text in chance.sample(english, 6)]
    return found


def fit(labelled: list[tuple[str, bool]], embedder: Embedder) -> dict[str, object]:
    """A logistic regression on the embedding and the word features, by gradient descent with momentum."""
    features = [expectations.word_features(text) for text, _ in labelled]
    counts = Counter(name for names in features for name in names)
    names = sorted(name for name, count in counts.items() if count >= 3)
    words = np.array([[name in present for name in names] for present in features])
    embeddings = np.array([embedder.embed(text) for text, _ in labelled])
    inputs = np.hstack([words, _EMBEDDING_SCALE * embeddings])
    labels = np.array([label for _, label in labelled])
    mass = np.where(labels, _DESCRIPTION_WEIGHT, 1)
    weights, step = np.zeros(inputs.shape[1]), np.zeros(inputs.shape[1])
    for _ in range(1000):
        chance = 1 / (1 + np.exp(-inputs @ (weights + 0.9 * step)))
        step = 0.9 * step - 0.3 * (inputs.T @ (mass * (chance - labels)) + _RIDGE * weights) / len(labels)
        weights += step
    return {
        "words": dict(zip(names, weights[: len(names)].round(2).tolist(), strict=True)),
        "embedding": (_EMBEDDING_SCALE * weights[len(names) :]).round(2).tolist(),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds meaning.jsonl and behaviour.jsonl")
    fitted = fit(examples(parser.parse_args().folder), Embedder(None))
    path = Path(expectations.__file__).with_name("descriptions.json")
    path.write_text(json.dumps(fitted, ensure_ascii=False) + "\n", encoding="utf-8")
