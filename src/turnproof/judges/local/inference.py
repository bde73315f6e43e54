"""Runs the two local models."""

import math
import operator
from functools import lru_cache, reduce
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from turnproof.judges.local.downloads import EMBEDDING, ENTAILMENT, GRAPH, TOKENIZER, locate
from turnproof.judges.local.sessions import encodable, loading, open_graph

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Vector = NDArray[np.float32]


class Inference(NamedTuple):
    """How likely a premise is to entail a hypothesis, to leave it open, or to contradict it."""

    entails: float
    neutral: float
    contradicts: float


class _Network:
    def __init__(self, files: Path, longest: int) -> None:
        from tokenizers import Tokenizer

        with loading(files):
            self._session = open_graph(files / GRAPH)
            self._tokenizer = Tokenizer.from_file(str(files / TOKENIZER))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(longest)

    def _run(self, ids: list[int]) -> Vector:
        output: Vector = self._session.run(None, {"ids": ids})[0][0]
        return output


class Entailer(_Network):
    """Says whether one text follows from another."""

    def __init__(self, folder: Path | None) -> None:
        super().__init__(locate(ENTAILMENT, folder), longest=512)

    def infer(self, premise: str, hypothesis: str) -> Inference:
        logits = self._run(self._tokenizer.encode(encodable(premise), encodable(hypothesis)).ids)
        odds = [math.exp(logit) for logit in logits]
        return Inference(*(each / sum(odds) for each in odds))


class Embedder(_Network):
    """Places texts so that those on the same subject lie close together."""

    def __init__(self, folder: Path | None) -> None:
        super().__init__(locate(EMBEDDING, folder), longest=128)
        self.embed = lru_cache(maxsize=512)(self._embed)

    def cosine(self, first: str, second: str) -> float:
        return float(self.embed(first) @ self.embed(second))

    def _embed(self, text: str) -> Vector:
        """A unit vector for the whole text: the model reads it a window at a time."""
        # Unlike encode, encode_batch lets other threads run meanwhile.
        (encoding,) = self._tokenizer.encode_batch([encodable(text)])
        windows = [window.ids for window in (encoding, *encoding.overflowing)]
        total = reduce(operator.add, (len(ids) * self._run(ids) for ids in windows))
        return total / math.sqrt(total @ total)
