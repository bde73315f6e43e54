"""Runs the two local models."""

import math
import operator
import os
from functools import lru_cache, reduce
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from turnproof.judges.local.downloads import EMBEDDING, ENTAILMENT, GRAPH, TOKENIZER, locate
from turnproof.model.errors import TurnproofError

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
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library starts
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Leave the cores to the conversations whose latency is being recorded.
        options.intra_op_num_threads = min(4, os.cpu_count() or 1)
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(files / GRAPH, options, ["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(str(files / TOKENIZER))
        except Exception as error:  # neither library has an error class of its own to catch
            raise TurnproofError(
                f"{files}: the model cannot be loaded ({error}). Delete that folder and fetch it again."
            ) from error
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
        logits = self._run(self._tokenizer.encode(_encodable(premise), _encodable(hypothesis)).ids)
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
        (encoding,) = self._tokenizer.encode_batch([_encodable(text)])
        windows = [window.ids for window in (encoding, *encoding.overflowing)]
        total = reduce(operator.add, (len(ids) * self._run(ids) for ids in windows))
        return total / math.sqrt(total @ total)


def _encodable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which the tokenizer refuses."""
    return text.encode("utf-8", "replace").decode("utf-8")
