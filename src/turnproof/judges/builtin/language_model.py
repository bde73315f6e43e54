"""Runs the built-in judge's language model: it reads a prompt, and gives a state, odds or a text.

Reading is what takes the time, so little is read twice. The keys and values of the latest prompts are kept,
and a new prompt goes on from the longest beginning that it shares with one of them. Prompts therefore put
what changes last: the instructions, then the reply, then the question about it.
"""

import json
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from turnproof.judges.errors import NoJudge
from turnproof.judges.local.downloads import GRAPH, TOKENIZER
from turnproof.judges.local.sessions import encodable, loading, open_graph

CONFIG = "config.json"
WORD_VECTORS = "words.npy"
MOST_TOKENS = 3000
"""The longest prompt. The model could read more, but each token takes 160 kB while it is kept."""

_TOKENS_AT_ONCE = 256  # bounds the memory that attention takes
_PROMPTS_KEPT = 8
_TEMPERATURE = 0.8
_LIKELIEST_TOKENS = 40

Array = NDArray[np.float32]


def layer_file(index: int) -> str:
    """The name of a layer's graph."""
    return f"layer-{index}.onnx"


@dataclass(frozen=True)
class ChatPrompt:
    """A prompt: trusted instructions, one message, and the words with which the answer must begin."""

    instructions: str
    message: str
    opening: str = ""


@dataclass(frozen=True, eq=False)
class _Read:
    """Tokens that were read, with their keys and values in each layer that they went through."""

    tokens: list[int]
    layers: list[tuple[Array, Array]]

    def first(self, tokens: int, layers: int) -> _Read:
        kept = [(keys[:, :tokens], values[:, :tokens]) for keys, values in self.layers[:layers]]
        return _Read(self.tokens[:tokens], kept)


class LanguageModel:
    """A converted Granite model. Methods block, so call them from one worker thread."""

    def __init__(self, files: Path) -> None:
        with loading(files):
            config = json.loads((files / CONFIG).read_text(encoding="utf-8"))
            self._tokenizer = Tokenizer.from_file(str(files / TOKENIZER))
            self._word_vectors = np.load(files / WORD_VECTORS, mmap_mode="r")
            names = [layer_file(index) for index in range(config["num_hidden_layers"])]
            *self._layers, self._head = [
                open_graph(files / name, keeps_memory=False) for name in (*names, GRAPH)
            ]
        # A reply that spells out one of the marks between messages stays text.
        self._tokenizer.encode_special_tokens = True
        marks = self._tokenizer.get_vocab()
        self._around_role: tuple[int, int] = marks["<|start_of_role|>"], marks["<|end_of_role|>"]
        self._end: int = config["eos_token_id"]
        self._word_scale: float = config["embedding_multiplier"]
        head_size = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
        self._frequencies = config["rope_theta"] ** -(np.arange(0, head_size, 2) / head_size)
        empty = np.zeros((config["num_key_value_heads"], 0, head_size), np.float32)
        self._nothing_read = _Read([], [(empty, empty)] * len(self._layers))
        self._kept: deque[_Read] = deque(maxlen=_PROMPTS_KEPT)

    def state(self, chat: ChatPrompt, layers: int) -> Array:
        """The last token's state after so many layers."""
        return self._read_prompt(chat, min(layers, len(self._layers)))[0]

    def odds(self, chat: ChatPrompt, answers: Sequence[str]) -> list[float]:
        """How likely each answer is, of these alone. Each must begin with a different token."""
        state, _ = self._read_prompt(chat, len(self._layers))
        logits = self._logits(state)[[self._encode(answer)[0] for answer in answers]]
        return [float(share) for share in _shares(logits)]

    def write(self, chat: ChatPrompt, most_tokens: int, seed: int | None = None) -> Iterator[str]:
        """The answer so far, after each token. It takes the likeliest tokens, or with a seed draws them."""
        chance = None if seed is None else np.random.default_rng(seed)
        state, read = self._read_prompt(chat, len(self._layers))
        written: list[int] = []
        while len(written) < most_tokens:
            token = _next_token(self._logits(state), chance)
            if token == self._end:
                return
            written.append(token)
            yield self._tokenizer.decode(written)
            state, read = self._read_on(read, [token])

    def _encode(self, text: str) -> list[int]:
        # Unlike encode, encode_batch lets other threads run meanwhile.
        tokens: list[int] = self._tokenizer.encode_batch([encodable(text)], add_special_tokens=False)[0].ids
        return tokens

    def _tokens_of(self, chat: ChatPrompt) -> list[int]:
        """The prompt in Granite's chat format."""
        start, end = self._around_role
        tokens = []
        for role, text in (("system", chat.instructions), ("user", chat.message)):
            tokens += [start, *self._encode(role), end, *self._encode(text), self._end, *self._encode("\n")]
        return [*tokens, start, *self._encode("assistant"), end, *self._encode(chat.opening)]

    def _read_prompt(self, chat: ChatPrompt, layers: int) -> tuple[Array, _Read]:
        tokens = self._tokens_of(chat)
        if len(tokens) > MOST_TOKENS:
            # It is never cut, since what decides may be at the end.
            size = f"{len(tokens):,} tokens, where it reads {MOST_TOKENS:,}"
            raise NoJudge(f"This is too long for the built-in judge: {size}.")
        # The last token is always read, because its state is not kept.
        read = self._longest_beginning(tokens[:-1], layers)
        for start in range(len(read.tokens), len(tokens), _TOKENS_AT_ONCE):
            state, read = self._read_on(read, tokens[start : start + _TOKENS_AT_ONCE])
        self._kept.append(read)
        while sum(len(kept.tokens) for kept in self._kept) > MOST_TOKENS:
            self._kept.popleft()
        return state, read

    def _longest_beginning(self, tokens: list[int], layers: int) -> _Read:
        deep_enough = [self._nothing_read, *(kept for kept in self._kept if len(kept.layers) >= layers)]
        best = max(deep_enough, key=lambda kept: _shared_length(kept.tokens, tokens))
        return best.first(_shared_length(best.tokens, tokens), layers)

    def _read_on(self, read: _Read, tokens: list[int]) -> tuple[Array, _Read]:
        """Reads more tokens. Gives the last one's state, and all that has now been read."""
        before, total = len(read.tokens), len(read.tokens) + len(tokens)
        angles = np.tile(np.outer(np.arange(before, total), self._frequencies), 2)
        positions = {
            "cos": np.cos(angles).astype(np.float32),
            "sin": np.sin(angles).astype(np.float32),
            "mask": np.triu(np.full((len(tokens), total), -1e9, np.float32), before + 1),
        }
        state = self._word_vectors[tokens].astype(np.float32) * self._word_scale
        layers = []
        for layer, (keys, values) in zip(self._layers, read.layers, strict=False):
            state, keys, values = layer.run(
                None, positions | {"state": state, "keys": keys, "values": values}
            )
            layers.append((keys, values))
        return state[-1], _Read(read.tokens + tokens, layers)

    def _logits(self, state: Array) -> Array:
        logits: Array = self._head.run(None, {"state": state[None]})[0][0]
        return logits


def _shared_length(first: list[int], second: list[int]) -> int:
    for index, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return index
    return min(len(first), len(second))


def _shares(logits: Array) -> NDArray[np.float64]:
    odds = np.exp(logits.astype(np.float64) - logits.max())
    shares: NDArray[np.float64] = odds / odds.sum()
    return shares


def _next_token(logits: Array, chance: np.random.Generator | None) -> int:
    if chance is None:
        return int(logits.argmax())
    likeliest = np.argsort(logits)[-_LIKELIEST_TOKENS:]
    return int(chance.choice(likeliest, p=_shares(logits[likeliest] / _TEMPERATURE)))
